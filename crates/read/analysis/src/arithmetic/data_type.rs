//! The type that a kernel computes in, from its name. A tensor's own type would not do: a product of floats may run as TF32.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DataType {
    Fp64,
    Fp32,
    Tf32,
    /// FP16 or BF16, which some libraries name alike.
    Half,
    Fp8,
    Int8,
}

/// In lower case, and the first that has a match counts, since a name also has the wider type of its sums.
const OF_PRODUCTS: [(DataType, &str); 6] = [
    (DataType::Fp8, "e4m3 e5m2 fp8 _f8"),
    (DataType::Int8, "int8 _i8 imma igemm _s8_ _s8s8 i16832 i8816"),
    (DataType::Half, "f16 fp16 bfloat16 half hgemm h884 h1688 h16816 _bbs_ _hhs_ _bss_ _hss_"),
    (DataType::Tf32, "tf32 s1688gemm s1688fprop s1688dgrad s1688wgrad"),
    (DataType::Fp64, "f64 dgemm d884 double"),
    (DataType::Fp32, "f32 sgemm scudnn float cijk_"),
];
const OF_TEMPLATES: [(DataType, &str); 4] = [
    (DataType::Half, "BFloat16"),
    (DataType::Half, "c10::Half"),
    (DataType::Fp32, "float"),
    (DataType::Fp64, "double"),
];
/// Its tensors have different types, or those are not the ones in its name.
const CASTING: [&str; 6] = ["gpu_kernel_impl<", "WithCast", "16_copy_kernel", "complex", "bool", "long"];

impl DataType {
    /// For the demangled name of a matrix product, a convolution or attention.
    pub fn of_product(kernel: &str) -> Option<DataType> {
        let lower = kernel.to_ascii_lowercase();
        // As in `nvjet_sm90_tst_256x128`, where the first letter of a word of three is the inputs' type.
        if let Some(rest) = lower.strip_prefix("nvjet_") {
            return match rest.split('_').find(|word| !word.starts_with("sm"))?.as_bytes().first()? {
                b't' | b'h' => Some(DataType::Half),
                b'q' | b'r' => Some(DataType::Fp8),
                b's' => Some(DataType::Tf32),
                _ => None,
            };
        }
        // A parameter's type, such as a scale's, says nothing of the tensors.
        let head = lower.rsplit_once('>').map_or(&*lower, |(head, _)| head);
        OF_PRODUCTS.iter().find(|(_, signs)| signs.split(' ').any(|sign| head.contains(sign))).map(|own| own.0)
    }

    /// For the demangled name of one of PyTorch's elementwise kernels.
    pub fn of_elementwise(kernel: &str) -> Option<DataType> {
        // These are the types of constants, and not of tensors.
        let kernel = kernel.replace("(unsigned long)", "").replace("(bool)", "");
        let is_plain = kernel.contains("elementwise_kernel") && !CASTING.iter().any(|sign| kernel.contains(sign));
        let found = OF_TEMPLATES.iter().filter_map(|&(own, sign)| Some((kernel.find(sign)?, own)));
        found.min().filter(|_| is_plain).map(|own| own.1)
    }

    pub fn bytes(self) -> f64 {
        match self {
            DataType::Fp64 => 8.0,
            DataType::Fp32 | DataType::Tf32 => 4.0,
            DataType::Half => 2.0,
            DataType::Fp8 | DataType::Int8 => 1.0,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            DataType::Fp64 => "FP64",
            DataType::Fp32 => "FP32",
            DataType::Tf32 => "TF32",
            DataType::Half => "FP16/BF16",
            DataType::Fp8 => "FP8",
            DataType::Int8 => "INT8",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::DataType::*;
    use super::*;

    #[test]
    fn a_kernel_has_the_type_of_its_inputs_and_not_that_of_its_sums() {
        let products = [
            ("nvjet_sm90_tss_128x64_64x8_2x1_v_bz_TNT", Some(Half)),
            ("nvjet_qqtst_128x128_128x6_2x1_v_bz_TNT", Some(Fp8)),
            ("sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x32", Some(Tf32)),
            ("sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize64x64x8_ffma", Some(Fp32)),
            ("void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_128x128_16x5_nn_align4>(Params)", Some(Tf32)),
            ("volta_fp16_s884gemm_fp16_128x128_ldg8_f2f_tn", Some(Half)),
            ("volta_sgemm_128x64_nn", Some(Fp32)),
            ("my_product", None),
        ];
        products.into_iter().for_each(|(name, own)| assert_eq!(DataType::of_product(name), own, "{name}"));
        let elementwise = [
            ("vectorized_elementwise_kernel<8, AUnaryFunctor<c10::BFloat16, MulFunctor<float>>>", Some(Half)),
            ("elementwise_kernel<128, 2, gpu_kernel_impl_nocast<CUDAFunctor_add<float>>>", Some(Fp32)),
            ("vectorized_elementwise_kernel<4, FillFunctor<float>, std::array<char*, (unsigned long)1>>", Some(Fp32)),
            ("vectorized_elementwise_kernel<4, FillFunctor<long>, std::array<char*, (unsigned long)1>>", None),
            ("elementwise_kernel<128, 4, gpu_kernel_impl<CUDAFunctor_add<float>>>", None),
        ];
        elementwise.into_iter().for_each(|(name, own)| assert_eq!(DataType::of_elementwise(name), own, "{name}"));
    }
}
