// Each thread runs a cascade of filters over one chunk of a row, with the states in registers.
// If it `stores`, the chunk starts from its state in `first`, and a row's final state goes to `last`.
// Otherwise it starts from zero, and `last` gets for each chunk the state in which the one before
// ended, or the row's state in `first`.
{% from "linalg/macros.wgsl" import each with context %}
{% set size = sections * order %}
{% set taps = 2 * order + 1 %}

const CHUNK = {{ chunk }}u;
const WIDTH = {{ width }}u;
const SIZE = {{ size }}u;

// Neighbouring threads move neighbouring samples between this and memory. A thread's own samples
// are one row of it, and the odd pitch keeps those rows in different banks.
var<workgroup> staged: array<T, THREADS * (WIDTH + 1u)>;
var<workgroup> sources: array<u32, THREADS>;
var<workgroup> lengths: array<u32, THREADS>;
{% if stores %}
var<workgroup> targets: array<u32, THREADS>;
{% endif %}

fn run(group: u32, thread: u32) {
    let is_live = group * THREADS + thread < p.count;
    let index = min(group * THREADS + thread, p.count - 1u);
    let row = index / p.chunks;
    let chunk = index % p.chunks;
    let count = select(0u, min(CHUNK, p.length - chunk * CHUNK), is_live);
    sources[thread] = row_x(row) + chunk * CHUNK * p.step;
    lengths[thread] = count;
{% if stores %}
    targets[thread] = row * p.length + chunk * CHUNK;
{% endif %}

    var c: array<T, {{ sections * taps }}>;
    var z: array<T, SIZE>;
    let own = row_taps(row);
    {% call each("k", sections * taps) %}
    c[k] = load_taps(own + k);
    {% endcall %}
    {% call each("k", size) %}
    z[k] = {{ "load_first(index * p.pitch + k)" if stores else "T(0)" }};
    {% endcall %}

    let column = thread % WIDTH;
    for (var start = 0u; start < min(CHUNK, p.length); start += WIDTH) {
        workgroupBarrier();
        // A sample past a chunk's end repeats an earlier one, so that no load waits for a branch.
        {% for turn in range(width) %}
        {
            let owner = thread / WIDTH + {{ turn }}u * (THREADS / WIDTH);
            let time = select(0u, start + column, start + column < lengths[owner]);
            staged[owner * (WIDTH + 1u) + column] = load_x(sources[owner] + time * p.step);
        }
        {% endfor %}
        workgroupBarrier();
        for (var t = 0u; t < WIDTH; t++) {
            if start + t < count {
                var value = staged[thread * (WIDTH + 1u) + t];
                {% call each("s", sections) %}
                let given = value;
                value = T(fma(c[s * {{ taps }}u], given, z[s * {{ order }}u]));
                {% call each("k", order) %}
                let next = select_T(T(0), z[min(s * {{ order }}u + k + 1u, SIZE - 1u)], k + 1u < {{ order }}u);
                let forward = fma_T(c[s * {{ taps }}u + k + 1u], given, next);
                z[s * {{ order }}u + k] = fma_T(neg_T(c[s * {{ taps }}u + k + {{ order + 1 }}u]), value, forward);
                {% endcall %}
                {% endcall %}
{% if stores %}
                staged[thread * (WIDTH + 1u) + t] = value;
{% endif %}
            }
        }
{% if stores %}
        workgroupBarrier();
        {% for turn in range(width) %}
        {
            let owner = thread / WIDTH + {{ turn }}u * (THREADS / WIDTH);
            if start + column < lengths[owner] {
                store_y(targets[owner] + start + column, staged[owner * (WIDTH + 1u) + column]);
            }
        }
        {% endfor %}
{% endif %}
    }

    let ends_row = chunk + 1u == p.chunks;
{% if stores %}
    if is_live && ends_row {
        {% call each("k", size) %}
        store_last(row * SIZE + k, z[k]);
        {% endcall %}
    }
{% else %}
    // No chunk follows the last of a row, so its thread supplies the first chunk's state.
    if is_live {
        let place = select(index + 1u, row * p.chunks, ends_row) * 2u * SIZE;
        {% call each("k", size) %}
        store_last(place + k, select_T(z[k], load_first(row * p.pitch + k), ends_row));
        store_last(place + SIZE + k, T(0));
        {% endcall %}
    }
{% endif %}
}
