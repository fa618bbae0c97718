// What lies outside an axis. The numbers follow `Boundary` and `Mode` in `_core/image.py`.

const CONSTANT = 0u;
const NEAREST = 1u;
const WRAP = 2u;
const REFLECT = 3u;
const MIRROR = 4u;
const GRID_CONSTANT = 5u;

fn boundary_period(length: u32) -> u32 {
    let reflected = select(max(2u * length - 2u, 1u), 2u * length, p.boundary == REFLECT);
    return select(reflected, length, p.boundary == WRAP);
}

// The index inside the axis that stands for `index`, or -1 for the constant.
fn folded(index: i32, length: u32) -> i32 {
    if index >= 0 && index < i32(length) {
        return index;
    }
    if p.boundary <= NEAREST {
        return select(clamp(index, 0, i32(length) - 1), -1, p.boundary == CONSTANT);
    }
    let period = boundary_period(length);
    var phase = u32(select(index, -1 - index, index < 0));
    if phase >= period {
        phase %= period;
    }
    phase = select(phase, period - 1u - phase, index < 0);
    return i32(select(period - phase - u32(p.boundary == REFLECT), phase, phase < length));
}
