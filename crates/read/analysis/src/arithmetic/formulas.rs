//! The arithmetic of one call of an operator, and the elements that it has to read and write, from the shapes of its inputs.

pub type Shape = Vec<u64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    /// With the place of the first matrix among the inputs.
    Product(usize),
    Convolution,
    TransposedConvolution,
    /// For one of the two gradients.
    ConvolutionBackward,
    /// With the place of the query, the dimension of the sequences, and the place of a table of their lengths.
    Attention {
        query: usize,
        sequence: usize,
        lengths: Option<usize>,
    },
    /// With how many tensors it reads, and the place of the first.
    Elementwise {
        first: usize,
        reads: usize,
    },
}

const UNARY: &str = "relu gelu silu sigmoid tanh exp log neg sqrt rsqrt sin cos abs reciprocal clamp clamp_min clamp_max \
    hardtanh hardswish leaky_relu elu erf mish softplus";
const BINARY: &str = "add sub rsub mul div pow lerp maximum minimum threshold_backward gelu_backward silu_backward \
    sigmoid_backward tanh_backward hardtanh_backward";
/// One of these that follows a convolution is taken to have its result.
const AFTER_CONVOLUTIONS: &str =
    "batch_norm group_norm instance_norm add relu gelu silu leaky_relu hardswish hardtanh sigmoid";

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|own| own == name.trim_end_matches('_'))
}

pub fn follows_convolutions(operator: &str) -> bool {
    operator.strip_prefix("aten::").is_some_and(|name| is_in(AFTER_CONVOLUTIONS, name))
}

/// `None` where an input is a list of tensors.
pub fn shapes(text: &str) -> Option<Vec<Shape>> {
    serde_json::from_str(text).ok()
}

fn size(shape: &[u64]) -> f64 {
    shape.iter().map(|&length| length as f64).product()
}

impl Formula {
    pub fn of(operator: &str) -> Option<Formula> {
        let attention = |query, sequence, lengths| Formula::Attention { query, sequence, lengths };
        Some(match operator.strip_prefix("aten::")? {
            "mm" | "bmm" | "_scaled_mm" | "_int_mm" => Formula::Product(0),
            "addmm" | "baddbmm" | "_addmm_activation" => Formula::Product(1),
            "cudnn_convolution"
            | "miopen_convolution"
            | "miopen_depthwise_convolution"
            | "_conv_depthwise2d"
            | "conv_depthwise3d" => Formula::Convolution,
            "cudnn_convolution_transpose" | "miopen_convolution_transpose" => Formula::TransposedConvolution,
            "convolution_backward" => Formula::ConvolutionBackward,
            "_flash_attention_forward" => attention(0, 1, Some(3)),
            "_flash_attention_backward" => attention(1, 1, Some(6)),
            "_efficient_attention_forward" => attention(0, 1, Some(4)),
            "_efficient_attention_backward" => attention(1, 1, Some(6)),
            "_cudnn_attention_forward" | "_scaled_dot_product_cudnn_attention" => attention(0, 2, None),
            "_cudnn_attention_backward" | "_scaled_dot_product_cudnn_attention_backward" => attention(1, 2, None),
            "copy_" => Formula::Elementwise { first: 1, reads: 1 },
            "fill_" => Formula::Elementwise { first: 0, reads: 0 },
            "addcmul" | "addcmul_" | "addcdiv" | "addcdiv_" => Formula::Elementwise { first: 0, reads: 3 },
            name if is_in(UNARY, name) => Formula::Elementwise { first: 0, reads: 1 },
            name if is_in(BINARY, name) => Formula::Elementwise { first: 0, reads: 2 },
            _ => return None,
        })
    }

    pub fn is_elementwise(self) -> bool {
        matches!(self, Formula::Elementwise { .. })
    }

    /// The operations and the elements. `output` is that of a convolution, whose strides are not among its shapes.
    pub fn count(self, inputs: &[Shape], output: Option<&Shape>) -> Option<[f64; 2]> {
        match self {
            Formula::Product(first) => {
                let [left, right, ..] = inputs.get(first..)? else { return None };
                let (&[.., _, inner], &[.., rows, columns]) = (&left[..], &right[..]) else { return None };
                let operations = 2.0 * size(left) * columns as f64;
                (inner == rows && inner > 0)
                    .then(|| [operations, size(left) + size(right) + operations / 2.0 / inner as f64])
            }
            Formula::Convolution => convolution(inputs.first()?, inputs.get(1)?, output?, output?),
            // Its output is left out, since no shape tells it.
            Formula::TransposedConvolution => convolution(inputs.first()?, inputs.get(1)?, &[0], inputs.first()?),
            Formula::ConvolutionBackward => {
                let [output, input, weight, ..] = inputs else { return None };
                // The weights of a transposed one have its input's channels first, and it applies them at each place of that.
                let is_transposed =
                    output.get(1) != weight.first() || input.get(1) == weight.first() && size(output) > size(input);
                convolution(input, weight, output, if is_transposed { input } else { output })
            }
            Formula::Attention { query: first, sequence, lengths } => {
                let [query, key, value, ..] = inputs.get(first..)? else { return None };
                let has_lengths = lengths.and_then(|at| inputs.get(at)).is_some_and(|own| !own.is_empty());
                let (&[_, _, _, width], &[_, _, _, value_width], false) = (&query[..], &value[..], has_lengths) else {
                    return None;
                };
                let rows = size(&query[..3]);
                let [of_keys, of_values] =
                    [width, value_width].map(|own| 2.0 * rows * *key.get(sequence).unwrap_or(&0) as f64 * own as f64);
                let elements = size(query) + size(key) + size(value) + rows * value_width as f64;
                // The backward pass works the scores out again.
                Some(if first == 0 {
                    [of_keys + of_values, elements]
                } else {
                    [3.0 * of_keys + 2.0 * of_values, 2.0 * elements]
                })
            }
            Formula::Elementwise { first, reads } => {
                let used = &inputs[..inputs.len().min((first + reads).max(1))];
                let longest = |place| used.iter().filter_map(|own| own.iter().nth_back(place)).copied().max();
                let result = size(&Vec::from_iter((0..).map_while(longest)));
                let read =
                    used.iter().skip(first).take(reads).filter(|own| !own.is_empty()).map(|own| size(own)).sum::<f64>();
                (!used.is_empty()).then_some([if first == 0 && reads > 0 { result } else { 0.0 }, read + result])
            }
        }
    }
}

/// `places` is the tensor at each place of which all the weights are applied.
fn convolution(input: &[u64], weight: &[u64], output: &[u64], places: &[u64]) -> Option<[f64; 2]> {
    let operations = 2.0 * *places.first()? as f64 * size(places.get(2..)?) * size(weight);
    Some([operations, size(input) + size(weight) + size(output)])
}

/// Whether a convolution with those inputs can give it.
pub fn is_output(inputs: &[Shape], output: &Shape) -> bool {
    let [input, weight, ..] = inputs else { return false };
    output.len() == input.len() && output.first() == input.first() && output.get(1) == weight.first()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(operator: &str, inputs: &str) -> Option<[f64; 2]> {
        Formula::of(operator)?.count(&shapes(inputs)?, None)
    }

    #[test]
    fn shapes_give_operations_and_elements() {
        assert_eq!(count("aten::addmm", "[[5], [2, 3], [3, 5], [], []]"), Some([60.0, 31.0]));
        assert_eq!(count("aten::bmm", "[[7, 2, 3], [7, 3, 5]]"), Some([420.0, 217.0]));
        assert_eq!(count("aten::add_", "[[4, 1, 8], [3, 8], []]"), Some([96.0, 152.0]));
        assert_eq!(count("aten::mul", "[[8], []]"), Some([8.0, 16.0]));
        assert_eq!(count("aten::copy_", "[[4, 8], [8], []]"), Some([0.0, 40.0]));
        // Sixteen keys for two queries, with four heads on two.
        assert_eq!(
            count("aten::_flash_attention_forward", "[[1, 2, 4, 8], [1, 16, 2, 8], [1, 16, 2, 8], []]"),
            Some([4096.0, 640.0])
        );
        for shapes in ["[[1, 4, 3, 3], [1, 2, 6, 6], [4, 2, 2, 2]]", "[[1, 2, 6, 6], [1, 4, 3, 3], [4, 2, 2, 2]]"] {
            assert_eq!(count("aten::convolution_backward", shapes), Some([576.0, 140.0]));
        }
    }

    #[test]
    fn shapes_that_do_not_tell_the_work_give_nothing() {
        let untold = [
            ("aten::_flash_attention_forward", "[[900, 8, 64], [900, 8, 64], [900, 8, 64], [5], [5]]"),
            ("aten::_efficient_attention_forward", "[[1, 900, 8, 64], [1, 900, 8, 64], [1, 900, 8, 64], [], [5], [5]]"),
            ("aten::cudnn_convolution", "[[1, 2, 6, 6], [4, 2, 2, 2], []]"),
            ("aten::mm", "[[2, 3], [4, 5]]"),
            ("aten::mm", "[[2], []]"),
            ("aten::add", "[[[2], [2]], [2]]"),
            ("aten::add", ""),
        ];
        untold.into_iter().for_each(|(name, shapes)| assert_eq!(count(name, shapes), None, "{name} {shapes}"));
    }
}
