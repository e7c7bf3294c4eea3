//! What a kernel does, as far as its name tells.

use crate::symbol::is_communication;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KernelClass {
    /// Convolutions too.
    MatrixProducts,
    Attention,
    Elementwise,
    /// Normalizations and softmax too.
    Reductions,
    Communication,
    /// Memsets too.
    Copies,
    Other,
}

/// In lower case. The first class that has a match is the kernel's.
const SIGNS: [(KernelClass, &str); 6] = [
    (KernelClass::Attention, "flash fmha attention attn sdpa"),
    (KernelClass::Elementwise, "elementwise triton_poi multi_tensor_apply"),
    (
        KernelClass::MatrixProducts,
        "gemm gemv nvjet cutlass xmma cijk_ matmul triton_tem splitk convol conv2d conv3d _conv_ fprop dgrad wgrad winograd",
    ),
    (
        KernelClass::Reductions,
        "reduce reduction softmax norm triton_red triton_per scan pool argm _sum _max _min _mean _bn_ 2bn_ ::bn_ gammabeta nll_loss",
    ),
    (KernelClass::Copies, "memcpy memset copybuffer fillbuffer batchedcopy cupy_copy"),
    (KernelClass::Elementwise, "loop_ cupy_ dropout fill act_and_mul gelu silu rotary wrapped_"),
];

impl KernelClass {
    /// From its name, mangled or not.
    pub fn of(name: &str) -> KernelClass {
        let lower = name.to_ascii_lowercase();
        let signed = || SIGNS.iter().find(|(_, signs)| signs.split(' ').any(|sign| lower.contains(sign)));
        if is_communication(name) {
            KernelClass::Communication
        } else {
            signed().map_or(KernelClass::Other, |own| own.0)
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            KernelClass::MatrixProducts => "matrix products",
            KernelClass::Attention => "attention",
            KernelClass::Elementwise => "elementwise",
            KernelClass::Reductions => "reductions",
            KernelClass::Communication => "communication",
            KernelClass::Copies => "copies",
            KernelClass::Other => "other",
        }
    }
}

/// Whether it belongs to a backward pass or an optimizer.
pub fn is_of_training(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    ["backward", "bwd", "bprop", "dgrad", "wgrad", "multi_tensor_apply", "adam"].iter().any(|sign| lower.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::KernelClass::*;
    use super::*;

    #[test]
    fn the_kernels_of_the_usual_libraries_have_their_class() {
        for (name, class) in [
            ("nvjet_sm90_tst_64x48_64x15_2x4_h_bz_NNT", MatrixProducts),
            ("Cijk_Ailk_Bljk_SB_MT64x64x16", MatrixProducts),
            ("sm90_xmma_fprop_implicit_gemm_bf16", MatrixProducts),
            ("_ZN5flash16flash_fwd_kernelIN7cutlass6half_tEEEv", Attention),
            ("at::native::distribution_elementwise_grid_stride_kernel<normal_kernel>", Elementwise),
            ("triton_poi_fused_addmm_native_layer_norm_0", Elementwise),
            ("loop_convert_fusion", Elementwise),
            ("cupy_add__float32_float32_float32", Elementwise),
            ("cupy_sum", Reductions),
            ("at::native::vectorized_layer_norm_kernel<float>", Reductions),
            ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", Communication),
            ("__amd_rocclr_copyBuffer", Copies),
            ("distances", Other),
        ] {
            assert_eq!(KernelClass::of(name), class, "{name}");
        }
    }
}
