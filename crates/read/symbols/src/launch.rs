//! Makes a stack read as its source does: with plain names, and without what nvcc puts between `<<<...>>>` and the call.

use gpu_prof_core::{DEVICE_STUB, Frame, Stack};
use gpu_prof_strings::symbol;

/// How the functions of CUDA's runtime begin, where that is linked into the program.
const STATIC_RUNTIME: [&str; 4] = ["libcudart_static_", "__cuda", "cuda", "_ZN6cudart"];
const NAME_COLUMNS: usize = 200;

/// The functions of `stack` may still be mangled.
pub fn tidied(stack: Stack<'_>) -> String {
    let is_runtime =
        |frame: &Frame<'_>| frame.line == 0 && STATIC_RUNTIME.iter().any(|own| frame.function.starts_with(own));
    let (mut text, mut kernel) = (String::new(), None::<String>);
    for frame in stack.frames().skip_while(is_runtime) {
        let function = readable(frame.function);
        if function.contains(DEVICE_STUB) {
            kernel = kernel.or_else(|| Some(function.strip_prefix(DEVICE_STUB)?.split('(').next()?.to_owned()));
        } else if kernel.take().is_some_and(|kernel| is_wrapper(frame.function, &kernel)) {
            continue;
        }
        Frame { function: &function, ..frame }.append_to(&mut text);
    }
    text
}

/// nvcc gives each kernel a host function with its name and the line of its definition, which calls the stub. Where that
/// was a tail call, the frame outside the stub is the launch itself, so only the name can tell.
fn is_wrapper(function: &str, kernel: &str) -> bool {
    if function.starts_with("_Z") {
        symbol::demangle(without_clone(function)) == symbol::demangle(kernel)
    } else {
        symbol::base_name(function).split('<').next() == Some(&symbol::base_name(kernel))
    }
}

fn readable(function: &str) -> String {
    match rustc_demangle::try_demangle(function) {
        Ok(rust) => format!("{rust:#}"),
        Err(_) if function.starts_with("_Z") => symbol::shorten(without_clone(function), NAME_COLUMNS),
        Err(_) => function.to_owned(),
    }
}

/// The optimizer's copies of a function end in `.cold`, `.constprop.0` and the like.
fn without_clone(symbol: &str) -> &str {
    symbol.split('.').next().unwrap_or(symbol)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STUB: &str = "_ZL38__device_stub__ZN3app5scaleIfEEvPT_S1_Pff";

    fn functions(symbols: &[&str]) -> Vec<String> {
        let stack = Stack::text_of(symbols.iter().map(|&function| Frame { file: "app", line: 0, function }));
        Stack(&tidied(Stack(&stack))).frames().map(|frame| frame.function.to_owned()).collect()
    }

    /// The names are those of nvcc 13.0 for `tests/workloads/native_lines.cu`.
    #[test]
    fn the_kernels_wrapper_is_left_out_and_a_launcher_of_the_same_name_is_not() {
        let after_stubs = |outer: &[&str]| {
            let mut names = functions(&[&["libcudart_static_00146555", "__cudaLaunchKernel", STUB], outer].concat());
            names.retain(|name| !name.contains(DEVICE_STUB));
            names
        };
        let (second_stub, step) = ("_ZN3appL28__wrapper__device_stub_scaleIfEEvRPT_RS1_", "_ZN3app4stepEPf");
        assert_eq!(after_stubs(&[second_stub, "_ZN3appL5scaleIfEEvPT_S1_", step]), ["app::step"]);
        assert_eq!(after_stubs(&["scale<float>", step]), ["app::step"]);
        assert_eq!(after_stubs(&[step, "main"]), ["app::step", "main"]);
        assert_eq!(after_stubs(&["_Z5scalePf", "main"]), ["scale", "main"]);
    }

    #[test]
    fn names_are_demangled_for_each_language() {
        let symbols =
            ["_ZN3app4stepEPf.cold", "_ZN3app4step17h0123456789abcdefE", "_RNvCs1234_3app4step", "Net.forward"];
        assert_eq!(functions(&symbols), ["app::step", "app::step", "app::step", "Net.forward"]);
    }
}
