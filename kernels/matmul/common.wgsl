// What the matrix products share. Operands of types A and B are summed in T and stored as O.
//
// A long inner axis is cut into chunks, each with a result of its own; a second launch adds them.

// One chunk of one product in the batch: where its matrices start, and its length.
struct Part { a: u32, b: u32, out: u32, depth: u32 }

fn part_of(index: u32) -> Part {
    let product = index / p.chunks;
    let chunk = index % p.chunks;
    let start = chunk * p.chunk_depth;
    return Part(
        batch_a(product) + start * p.a_inner,
        batch_b(product) + start * p.b_inner,
        batch_out(product) + chunk * p.out_chunk,
        min(p.chunk_depth, p.depth - start),
    );
}

{% for x, Stored, lanes in [("a", "A", a.lanes), ("b", "B", b.lanes), ("out", "O", out_lanes)] %}
fn read_{{ x }}(position: u32) -> array<{{ Stored }}, {{ lanes }}> {
    return {{ "load_vector_%s(position)" % x if lanes > 1 else "array(load_%s(position))" % x }};
}
{% endfor %}

fn write_out(position: u32, values: array<O, {{ out_lanes }}>) {
    {{ "store_vector_out(position, values)" if out_lanes > 1 else "store_out(position, values[0])" }};
}

fn factor_a(x: A) -> T { return {{ "conj_T" if conj_a else "" }}(cast_A_T(x)); }
fn factor_b(x: B) -> T { return {{ "conj_T" if conj_b else "" }}(cast_B_T(x)); }

// An element of the result is `finished(sum)`, or `finished(updated(sum, old))` with a beta.
fn updated(sum: T, old: O) -> T {
    return add_T(scaled_T(sum, scalar_alpha()), scaled_T(cast_O_T(old), scalar_beta()));
}

fn finished(sum: T) -> O {
    return cast_T_O({{ "scaled_T(sum, scalar_alpha())" if scale and not accumulate else "sum" }});
}
