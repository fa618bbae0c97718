// A workgroup that owns LINES rows or columns of a matrix, with ALONG threads on each.
{% set gathering = [THREADS // lines, 8] | min %}

const LINES = {{ lines }}u;
const ALONG = THREADS / LINES;

// A thread's place. Neighbouring threads touch neighbouring elements, whichever way the lines run.
struct Seat { line: u32, along: u32, thread: u32, spacing: u32 }

fn seat_of(thread: u32, on_rows: bool) -> Seat {
    if on_rows {
        return Seat(thread / ALONG, thread % ALONG, thread, 1u);
    }
    return Seat(thread % LINES, thread / LINES, thread, LINES);
}

var<workgroup> dots: array<T, THREADS>;
var<workgroup> norms: array<R, THREADS>;

struct Sums { dot: T, norm: R }

fn gather(first: u32, spacing: u32, count: u32) -> Sums {
    var sums = Sums(dots[first], norms[first]);
    for (var i = 1u; i < count; i++) {
        let at = first + i * spacing;
        sums = Sums(T(sums.dot + dots[at]), R(sums.norm + norms[at]));
    }
    return sums;
}

// The sums over the threads of a line. A barrier must come before the next call.
fn line_sums(own: Sums, seat: Seat) -> Sums {
    dots[seat.thread] = own.dot;
    norms[seat.thread] = own.norm;
    workgroupBarrier();
{% if THREADS // lines > gathering %}
    if seat.along < {{ gathering }}u {
        let sums = gather(seat.thread, {{ gathering }}u * seat.spacing, ALONG / {{ gathering }}u);
        dots[seat.thread] = sums.dot;
        norms[seat.thread] = sums.norm;
    }
    workgroupBarrier();
{% endif %}
    return gather(seat.thread - seat.along * seat.spacing, seat.spacing, {{ gathering }}u);
}

// A launch is one step if workgroups share a matrix, and `p.steps` if each has a whole one.
fn run(group: u32, thread: u32) {
    for (var i = 0u; i < p.steps; i++) {
        if i > 0u {
            storageBarrier();
            workgroupBarrier();
        }
        take_step(p.step + i, group % p.count, group / p.count, thread);
    }
}
