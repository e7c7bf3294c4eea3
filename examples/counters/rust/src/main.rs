//! Measures two kernels that add to 100 and to 50 floats. They are launched with cudarc, but any way will do.

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use gpu_prof_counters::Counters;

const KERNELS: &str = r#"
extern "C" __global__ void add_to_100(float* x) { x[threadIdx.x] += 1; }
extern "C" __global__ void add_to_50(float* x) { x[threadIdx.x] += 2; }
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = CudaContext::new(0)?;
    let (module, stream) = (context.load_module(cudarc::nvrtc::compile_ptx(KERNELS)?)?, context.default_stream());
    let kernels = [(module.load_function("add_to_100")?, 100), (module.load_function("add_to_50")?, 50)];
    let mut x = stream.alloc_zeros::<f32>(100)?;

    let mut counters = Counters::new(["flop_count_sp", "warps_launched"], 0)?;
    counters.start()?;
    for (kernel, threads) in kernels.iter().cycle().take(10) {
        let shape = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (*threads, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: each kernel takes one array, which has a float for each thread.
        unsafe { stream.launch_builder(kernel).arg(&mut x).launch(shape) }?;
    }
    let results = counters.stop()?;
    for kernel in &results.kernels {
        println!("{}: flop_count_sp {}", kernel.name, results.mean(kernel, "flop_count_sp").ok_or("not measured")?);
    }
    Ok(())
}
