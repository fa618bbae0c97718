// From row-major places in a window to positions in an image.

fn run(group: u32, thread: u32) {
    let tap = group * THREADS + thread;
    if tap < p.size {
        store_out(tap, window_x(load_places(tap)));
    }
}
