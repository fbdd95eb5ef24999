// Runs the cases that programs.go describes.
use std::hint::black_box;

#[inline(never)]
fn own_spin() {
    let mut i = 0;
    while i < 1000 {
        i = black_box(i) + 1;
    }
}

#[inline(never)]
fn own_inner() {
    own_spin();
    black_box(());
}

#[inline(never)]
fn own_outer() {
    let mut i = 0;
    while i < 100_000 {
        own_inner();
        i += 1;
    }
}

#[inline(never)]
fn own_main() {
    own_outer();
    black_box(());
}

fn main() {
    let named = |name: &str| std::thread::Builder::new().name(name.into());
    named("thread").spawn(own_outer).unwrap().join().unwrap();
    std::fs::write("/proc/self/comm", "calls").unwrap();
    own_main();
}
