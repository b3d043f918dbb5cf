fn main() -> std::process::ExitCode {
    nodevet::main()
}
