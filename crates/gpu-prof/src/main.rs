fn main() -> std::process::ExitCode {
    gpu_prof::main()
}
