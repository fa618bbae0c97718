// out = alpha * a @ b + beta * out, read straight from memory: for products with so few columns, or
// such small matrices, that sharing operands through workgroup memory would gain nothing.
//
// A crew of threads sums one block of a few rows and columns. Its members take turns along the
// inner axis, then add up in a tree. Neighbouring threads read neighbouring elements of a: they are
// members of one crew if the inner axis is the fast one in memory, and of different crews if not.
// Blocks are numbered across the whole batch, so tiny matrices fill a workgroup too.
//
// Without a second operand this sums the rows of a, which adds up the chunks of a split product.
{% include "matmul/common.wgsl" %}

{% set stride = a.lanes if a.along_depth else 1 %}
{% set block = [] %}
{% for i in range(a.owned) %}{% for j in range(b.owned) %}{{ block.append((i, j)) or "" }}{% endfor %}{% endfor %}

var<private> sums: array<array<T, {{ b.owned }}>, {{ a.owned }}>;

// One turn: a vector along the inner axis, or a single step.
fn multiply(at_a: Position_a, at_b: Position_b, k: u32) {
{% for i in range(0, a.owned, a.lanes // stride) %}
    let a{{ i }} = read_a(at_a + step_a({{ i }}u, k));
{% endfor %}
{% for k in range(stride) %}
    {% for j in range(b.owned) if k % b.lanes == 0 and not summing %}
    let b{{ k }}_{{ j }} = read_b(at_b + step_b({{ j }}u, k + {{ k }}u));
    {% endfor %}
    {% for i, j in block %}
    {% set x = "a%d[%d]" % ((i, k) if a.along_depth else (i - i % a.lanes, i % a.lanes)) %}
    {% set y = "b%d_%d[%d]" % (k - k % b.lanes, j, k % b.lanes) %}
    {% set sum = "sums[%d][%d]" % (i, j) %}
    {% if summing %}
    {{ sum }} = add_T({{ x }}, {{ sum }});
    {% else %}
    {{ sum }} = fma_T(factor_a({{ x }}), factor_b({{ y }}), {{ sum }});
    {% endif %}
    {% endfor %}
{% endfor %}
}

fn sum_turns(at_a: Position_a, at_b: Position_b, depth: u32, member: u32) {
    let round = p.crew * {{ stride }}u;
    var k = member * {{ stride }}u;
{% if unrolled > 1 %}
    for (; k + {{ unrolled - 1 }}u * round < depth; k += {{ unrolled }}u * round) {
    {% for turn in range(unrolled) %}
        multiply(at_a, at_b, k + {{ turn }}u * round);
    {% endfor %}
    }
{% endif %}
    for (; k < depth; k += round) {
        multiply(at_a, at_b, k);
    }
}

var<workgroup> handed: array<array<T, THREADS>, {{ block | length }}>;

// Leaves the totals with the first member of each crew, whose members are `spacing` threads apart.
fn join_crew(thread: u32, member: u32, spacing: u32) {
    for (var count = p.crew; count > 1u; count = (count + 1u) / 2u) {
        let half = (count + 1u) / 2u;
        if member >= half && member < count {
{% for i, j in block %}
            handed[{{ loop.index0 }}][thread] = sums[{{ i }}][{{ j }}];
{% endfor %}
        }
        workgroupBarrier();
        if member + half < count {
{% for i, j in block %}
            sums[{{ i }}][{{ j }}] = add_T(sums[{{ i }}][{{ j }}], handed[{{ loop.index0 }}][thread + half * spacing]);
{% endfor %}
        }
    }
}

fn run(group: u32, thread: u32) {
{% if a.along_depth %}
    let crew = thread / p.crew;
    let member = thread % p.crew;
{% else %}
    let crew = thread % p.crews;
    let member = thread / p.crews;
{% endif %}
    let index = group * p.crews + crew;
    let working = crew < p.crews && member < p.crew && index < p.blocks;
    let column = index % p.across * {{ b.owned }}u;
    let row = index / p.across % p.down * {{ a.owned }}u;
    let part = part_of(index / p.across / p.down);
    if working {
        sum_turns(part.a + step_a(row, 0u), part.b + step_b(column, 0u), part.depth, member);
    }
{% if joined %}
    join_crew(thread, select(THREADS, member, working), {{ "1u" if a.along_depth else "p.crews" }});
{% endif %}
    if !working || member > 0u {
        return;
    }

    let corner = part.out + row * p.out_row + column * p.out_column;
{% for i, j in block %}
    let at{{ i }}_{{ j }} = corner + {{ i }}u * p.out_row + {{ j }}u * p.out_column;
    {% if accumulate %}
    sums[{{ i }}][{{ j }}] = updated(sums[{{ i }}][{{ j }}], load_out(at{{ i }}_{{ j }}));
    {% endif %}
{% endfor %}
{% for i, j in block %}
    if row + {{ i }}u < p.rows && column + {{ j }}u < p.columns {
        store_out(at{{ i }}_{{ j }}, finished(sums[{{ i }}][{{ j }}]));
    }
{% endfor %}
}
