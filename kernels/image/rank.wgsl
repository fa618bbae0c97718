// The element of one rank in each window of a padded image, chosen among unsigned keys.
// A small window is sorted in registers. For a large one, the range of the keys is halved.

{% set sign = 2 ** (U.bits - 1) %}
{% set last = 2 * sign - 1 %}
{% set infinity = 0x7f800000 if U.size == 4 else 0x7ff00000 * 2 ** 32 %}

fn key_at(position: u32) -> U {
    let bits = load_x(position);
{% if kind == "f" %}
    let key = U(select(bits | {{ sign }}, ~bits, bits >= {{ sign }}));
    return U(select(key, {{ last }}, (bits & {{ sign - 1 }}) > {{ infinity }}));
{% else %}
    return U(bits ^ {{ sign if kind == "i" else 0 }});
{% endif %}
}

fn bits_from(key: U) -> U {
{% if kind == "f" %}
    return U(select(~key, key ^ {{ sign }}, key >= {{ sign }}));
{% else %}
    return U(key ^ {{ sign if kind == "i" else 0 }});
{% endif %}
}

{% macro extreme(which, a, b) -%}
{{ "%s(%s, %s)" % (which, a, b) if U.size == 4 else "U(%simum(%s, %s))" % (which, a, b) }}
{%- endmacro %}

{% if slots %}
fn ranked(corner: u32) -> U {
    // Spare slots load the last tap again, so that no branch keeps the loads apart.
    {% for n in range(slots) %}
    var key{{ n }} = key_at(corner + load_taps(min({{ n }}u, p.taps - 1u)));
    key{{ n }} = U(select({{ last }}, key{{ n }}, bool({{ n }}u < p.taps)));
    {% endfor %}
    var lesser = U(0);
    {% for low, high in network %}
    lesser = {{ extreme("min", "key%d" % low, "key%d" % high) }};
    key{{ high }} = {{ extreme("max", "key%d" % low, "key%d" % high) }};
    key{{ low }} = lesser;
    {% endfor %}
    {% for n in range(1, slots) %}
    key0 = select_U(key0, key{{ n }}, p.rank == {{ n }}u);
    {% endfor %}
    return key0;
}
{% else %}
fn ranked(corner: u32) -> U {
    var low = U(0);
    var high = U({{ last }});
    while U(low < high) {
        let middle = U(low + ((high - low) >> 1));
        var count = 0u;
        var below = low;
        var above = high;
        for (var tap = 0u; tap < p.taps; tap++) {
            let key = key_at(corner + load_taps(tap));
            let within = U(key <= middle);
            count += u32(within);
            below = select_U(below, {{ extreme("max", "below", "key") }}, within);
            above = select_U({{ extreme("min", "above", "key") }}, above, within);
        }
        // The new bound is a key that occurs, which skips the empty parts of the range.
        if count > p.rank {
            high = below;
        } else {
            low = above;
        }
    }
    return low;
}
{% endif %}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index < p.size {
        store_out(index, bits_from(ranked(corner_x(index))));
    }
}
