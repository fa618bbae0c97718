// Each thread solves a tridiagonal system for one right-hand side, by elimination with partial
// pivoting. The rows of the upper factor wait in `factor`, where neighbouring threads lie together.

fn magnitude(x: T) -> R { return R(abs(real_T(x)) + abs(imag_T(x))); }

fn run(group: u32, thread: u32) {
    let lane = group * THREADS + thread;
    if lane >= p.lanes {
        return;
    }
    let system = lane / p.columns;
    let column = lane % p.columns;
    let bands = stack_bands(system);
    let sides = stack_b(system) + column * p.b1;

    // A row holds three coefficients, from the pivot's column on, and then its right-hand side.
    var row = array(load_bands(bands + p.bands0), T(0), T(0), load_b(sides));
    if p.size > 1u {
        row[1] = load_bands(bands + p.bands1);
    }
    var singular = false;
    for (var i = 0u; i < p.size; i++) {
        let at = bands + i * p.bands1;
        var next = array(T(0), T(0), T(0), T(0));
        if i + 1u < p.size {
            next[0] = load_bands(at + 2u * p.bands0);
            next[1] = load_bands(at + p.bands0 + p.bands1);
            next[3] = load_b(sides + (i + 1u) * p.b0);
        }
        if i + 2u < p.size {
            next[2] = load_bands(at + 2u * p.bands1);
        }
        if lt_R(magnitude(row[0]), magnitude(next[0])) {
            let other = row;
            row = next;
            next = other;
        }
        singular = singular || iszero_T(row[0]);
        let ratio = divide_T(next[0], row[0]);
        {% for k in range(4) %}
        store_factor((4u * i + {{ k }}u) * p.lanes + lane, row[{{ k }}]);
        {% endfor %}
        {% for k in range(1, 4) %}
        let rest{{ k }} = sub_T(next[{{ k }}], fence_T(mul_T(ratio, row[{{ k }}])));
        {% endfor %}
        row = array(rest1, rest2, T(0), rest3);
    }
    if column == 0u {
        store_singular(system, u32(singular));
    }

    var near = T(0);
    var far = T(0);
    for (var left = p.size; left > 0u; left--) {
        let i = left - 1u;
        {% for k in range(4) %}
        let u{{ k }} = load_factor((4u * i + {{ k }}u) * p.lanes + lane);
        {% endfor %}
        let value = divide_T(T(u3 - u1 * near - u2 * far), u0);
        store_x((system * p.size + i) * p.columns + column, value);
        far = near;
        near = value;
    }
}
