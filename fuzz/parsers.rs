//! Feeds the parser that `$PARSER` names. `fuzz/run` drives it.
#![no_main]

use std::sync::LazyLock;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("set PARSER"));

libfuzzer_sys::fuzz_target!(init: nodevet::fuzz::spare_caught_panics(), |bytes: &[u8]| {
    nodevet::fuzz::feed(&PARSER, bytes);
});
