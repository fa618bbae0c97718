// out = alpha * a @ b + beta * out in emulated float64, with one workgroup for each tile of the result.
//
// The group finds the scale of each of its rows and columns. It then walks the inner axis a slab at a
// time, slicing the factors into digits on their way to workgroup memory, and each thread sums a block
// of 4 x 2 totals. An element for which that is not accurate enough is summed again, term by term.
//
// A complex product is a real one with twice the terms and twice the columns: the two columns of a
// thread's block are then the parts of one element.
//
// What lies past an edge of the free axes reaches only totals that are never stored.
{% include "matmul/common.wgsl" %}
{% include "matmul/digits.wgsl" %}

{% set complex = T.kind == "c" %}
{% set owned = 1 if complex else 2 %}

const DEPTH = 8u;

// The halves of each factor's digits lie apart, so that neighbouring threads reach neighbouring cells.
var<workgroup> slab_a: array<array<array<vec4<f32>, 32>, 2>, DEPTH>;
var<workgroup> slab_b: array<array<array<vec4<f32>, 32>, 2>, DEPTH>;

var<private> totals: array<array<Total, 2>, 4>;
var<private> results: array<T, {{ 4 * owned }}>;

fn element_a(part: Part, i: u32, k: u32) -> T { return factor_a(read_a(part.a + step_a(i, k))[0]); }
fn element_b(part: Part, j: u32, k: u32) -> T { return factor_b(read_b(part.b + step_b(j, k))[0]); }

fn terms_of(part: Part) -> u32 { return part.depth * {{ 2 // owned }}u; }

// The real factors of term k, for one line of the tile: a row of a and a column of b.
struct Pair { a: F64, b: F64 }

fn pair_of(part: Part, line: u32, k: u32) -> Pair {
{% if complex %}
    let x = element_a(part, line, k / 2u);
    let y = element_b(part, line % 16u, k / 2u);
    let odd = k % 2u == 1u;
    let a = select_f64(x.re, x.im, odd);
    let b = select_f64(select_f64(y.re, neg_f64(y.im), odd), select_f64(y.im, y.re, odd), line >= 16u);
{% else %}
    let a = element_a(part, line, k);
    let b = element_b(part, line, k);
{% endif %}
    let past = k >= terms_of(part);
    return Pair(select_f64(a, F64(0), past), select_f64(b, F64(0), past));
}

// A thread fetches two steps of one line of each slab. 32 threads cover 8 lines by 4 steps, which
// suits either order in memory.
struct Share { line: u32, step: u32 }

fn fetch(part: Part, share: Share, start: u32) -> array<Pair, 2> {
    let k = start + share.step;
    return array(pair_of(part, share.line, k), pair_of(part, share.line, k + 4u));
}

fn largest_scales(part: Part, share: Share) -> vec2<i32> {
    var largest = vec2(0);
    for (var start = 0u; start < terms_of(part); start += DEPTH) {
        let pairs = fetch(part, share, start);
{% for i in range(2) %}
        largest = max(largest, vec2(soft_parts(pairs[{{ i }}].a).scale, soft_parts(pairs[{{ i }}].b).scale));
{% endfor %}
    }
    return largest;
}

// The slabs fill the portable profile's workgroup memory, so scales pass through one of them.
fn publish_scales(share: Share, scales: vec2<i32>) {
    slab_a[share.step][0][share.line] = vec4(vec2<f32>(scales), 0.0, 0.0);
    workgroupBarrier();
}

fn scales_of(line: u32) -> vec2<i32> {
    let largest = max(max(slab_a[0][0][line], slab_a[1][0][line]), max(slab_a[2][0][line], slab_a[3][0][line]));
    return vec2<i32>(largest.xy);
}

fn stash(pair: Pair, line: u32, step: u32, scales: vec2<i32>) {
{% for x in "ab" %}
    let {{ x }} = digits_of(pair.{{ x }}, scales[{{ loop.index0 }}]);
    slab_{{ x }}[step][0][line] = {{ x }}.high;
    slab_{{ x }}[step][1][line] = {{ x }}.low;
{% endfor %}
}

// A thread's block has the rows `a + 8i` and the columns `b + 16j` of the tile.
struct Seat { a: u32, b: u32 }

fn multiply(seat: Seat, step: u32) {
{% for j in range(2) %}
    let b{{ j }} = Digits(slab_b[step][0][seat.b + {{ 16 * j }}u], slab_b[step][1][seat.b + {{ 16 * j }}u]);
{% endfor %}
{% for i in range(4) %}
    let a{{ i }} = Digits(slab_a[step][0][seat.a + {{ 8 * i }}u], slab_a[step][1][seat.a + {{ 8 * i }}u]);
    {% for j in range(2) %}
    totals[{{ i }}][{{ j }}] = with_term(totals[{{ i }}][{{ j }}], a{{ i }}, b{{ j }});
    {% endfor %}
{% endfor %}
}

fn sum_slabs(part: Part, share: Share, seat: Seat, scales: vec2<i32>) {
    var pairs = fetch(part, share, 0u);
    for (var start = 0u; start < terms_of(part); start += DEPTH) {
        stash(pairs[0], share.line, share.step, scales);
        stash(pairs[1], share.line, share.step + 4u, scales);
        let next = start + DEPTH;
        if next < terms_of(part) {
            pairs = fetch(part, share, next);
        }
        workgroupBarrier();
        for (var step = 0u; step < DEPTH + p.zero; step++) {
            multiply(seat, step);
        }
        if next % TERMS_PER_CARRY == 0u || next >= terms_of(part) {
{% for i in range(4) %}
    {% for j in range(2) %}
            totals[{{ i }}][{{ j }}] = carried(totals[{{ i }}][{{ j }}]);
    {% endfor %}
{% endfor %}
        }
        workgroupBarrier();
    }
}

// Where in the tile one of a thread's results lies.
fn place_of(seat: Seat, index: u32) -> vec2<u32> {
    return vec2(seat.a + index / {{ owned }}u * 8u, seat.b + index % {{ owned }}u * 16u);
}

// Rounds the totals into `results`, and returns a bit for each result that must be summed again.
fn round_totals(seat: Seat, terms: u32, extent: vec2<u32>) -> u32 {
    var doubtful = 0u;
{% for i in range(4) %}
    {% for j in range(2) %}
    {
        {% set index = i if complex else 2 * i + j %}
        let total = totals[{{ i }}][{{ j }}];
        let a = scales_of(seat.a + {{ 8 * i }}u).x;
        let b = scales_of(seat.b + {{ 16 * j }}u).y;
        results[{{ index }}]{{ [".re", ".im"][j] if complex else "" }} = nearest(total, a, b);
        let wanted = all(place_of(seat, {{ index }}u) < extent);
        doubtful |= select(0u, {{ 2 ** index }}u, wanted && !is_accurate(total, terms, a, b));
    }
    {% endfor %}
{% endfor %}
    return doubtful;
}

fn sum_by_terms(part: Part, place: vec2<u32>) -> T {
    var sum = T(0);
    for (var k = 0u; k < part.depth; k++) {
        sum = fma_T(element_a(part, place.x, k), element_b(part, place.y, k), sum);
    }
    return sum;
}

// `extent` is the number of rows and columns from the tile's corner on.
fn run_tile(part: Part, extent: vec2<u32>, thread: u32) {
    let share = Share(thread % 8u + thread / 32u % 4u * 8u, thread / 8u % 4u);
    // Four neighbouring threads form a square, as in tiled.wgsl.
    let seat = Seat(thread / 2u % 2u + thread / 32u % 4u * 2u, thread % 2u + thread / 4u % 8u * 2u);

    publish_scales(share, largest_scales(part, share));
    let scales = scales_of(share.line);
    workgroupBarrier();
    sum_slabs(part, share, seat, scales);
    publish_scales(share, scales);

    for (var left = round_totals(seat, terms_of(part), extent); left != 0u; left &= left - 1u) {
        let index = firstTrailingBit(left);
        results[index] = sum_by_terms(part, place_of(seat, index));
    }
    for (var index = p.zero; index < {{ 4 * owned }}u; index++) {
        let place = place_of(seat, index);
        if all(place < extent) {
            let at = part.out + place.x * p.out_row + place.y * p.out_column;
            store_out(at, finished({{ "updated(results[index], load_out(at))" if accumulate else "results[index]" }}));
        }
    }
}

fn run(group: u32, thread: u32) {
    let column = group % p.across * {{ 16 * owned }}u;
    let row = group / p.across % p.down * 32u;
    let part = part_of(group / (p.across * p.down));
    let corner = part.out + row * p.out_row + column * p.out_column;
    if {{ "column < row + 32u" if lower else "true" }} {
        let tile = Part(part.a + step_a(row, 0u), part.b + step_b(column, 0u), corner, part.depth);
        run_tile(tile, vec2(p.rows - row, p.columns - column), thread);
    }
}
