mod shop {
    #[inline(never)]
    pub fn total(sum: &mut u32) {
        loop {
            unsafe { std::ptr::write_volatile(sum, std::ptr::read_volatile(sum) ^ 1) }
        }
    }
}

fn main() {
    shop::total(&mut 0)
}
