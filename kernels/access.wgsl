// Access to one array. A position counts elements from the array's first, modulo 2^32, so a
// negative stride is a large one.
//
// Memory is declared as cells of one, two or four raw words: as wide as `lanes` elements, if that
// is possible. Elements narrower than a word share it, so a lone store to one is atomic, unless
// whole vectors belong to one thread, or the element is the whole array.
{% set per_cell = 4 * words // T.size %}
{% set Cell = "u32" if words == 1 else "vec%d<u32>" % words %}
{% set cells_per_page = page_bytes // (4 * words) %}

{# Runs a statement on the page that holds cell number `at`. #}
{% macro in_page() %}
    {% if pages | length == 1 %}
    {{ caller("binding%d[at]" % pages[0]) }}
    {% else %}
    switch at / {{ cells_per_page }}u {
        {% for number in pages %}
        {{ "default" if loop.last else "case %du" % loop.index0 }} {
            {{ caller("binding%d[at %% %du]" % (number, cells_per_page)) }}
        }
        {% endfor %}
    }
    {% endif %}
{% endmacro %}

{# The index of a load. One before the buffer would wrap, and might slip past a driver's check. #}
{% macro start() -%}
    {% set index = "p.%s_offset + position" % name -%}
    {{ "u32(max(bitcast<i32>(%s), 0))" % index if starts_early else index }}
{%- endmacro %}

fn {{ name }}_cell(at: u32) -> {{ Cell }} {
    {% call(cell) in_page() %}return {{ "atomicLoad(&%s)" % cell if atomic else cell }};{% endcall %}
}

fn {{ name }}_word(at: u32, word: u32) -> u32 {
{% if words == 1 %}
    return {{ name }}_cell(at);
{% else %}
    {% call(cell) in_page() %}return {{ cell }}[word];{% endcall %}
{% endif %}
}

fn {{ name }}_element(at: u32, element: u32) -> T {
{% if per_cell == 1 %}
    return decode_T({{ name }}_cell(at));
{% elif T.size == 8 %}
    return decode_T(vec2({{ name }}_word(at, 2u * element), {{ name }}_word(at, 2u * element + 1u)));
{% else %}
    let bit = element * {{ T.bits }}u;
    return decode_T({{ name }}_word(at, bit / 32u) >> (bit % 32u));
{% endif %}
}

fn load_{{ name }}(position: u32) -> T {
    let index = {{ start() }};
    return {{ name }}_element(index / {{ per_cell }}u, index % {{ per_cell }}u);
}

fn store_{{ name }}(position: u32, value: T) {
    let index = p.{{ name }}_offset + position;
    let at = index / {{ per_cell }}u;
    let word = index % {{ per_cell }}u * {{ T.size }}u / 4u;
    let raw = encode_T(value);
{% set is_part = T.size < 4 and not owns_word %}
{% if is_part %}
    let shift = index * {{ T.bits }}u % 32u;
    let others = ~({{ 2 ** T.bits - 1 }}u << shift);
{% endif %}
{% call(cell) in_page() %}
    {% set target = cell if words == 1 else cell ~ "[word]" %}
    {% if is_part and atomic %}
    atomicAnd(&{{ cell }}, others);
    atomicOr(&{{ cell }}, raw << shift);
    {% elif is_part %}
    {{ target }} = ({{ target }} & others) | (raw << shift);
    {% elif atomic %}
    atomicStore(&{{ cell }}, raw);
    {% elif per_cell == 1 or owns_word %}
    {{ cell }} = raw;
    {% elif T.size == 4 %}
    {{ target }} = raw;
    {% else %}
    {{ target }} = raw.x;
    {{ cell }}[word + 1u] = raw.y;
    {% endif %}
{% endcall %}
}

{% if mode == "atomic" %}
{% for verb in ["Add", "Min", "Max", "Or"] %}
fn atomic_{{ verb | lower }}_{{ name }}(position: u32, value: u32) -> u32 {
    let at = p.{{ name }}_offset + position;
    {% call(cell) in_page() %}return atomic{{ verb }}(&{{ cell }}, value);{% endcall %}
}
{% endfor %}
{% endif %}

{% if lanes >= per_cell %}
{% set cells = range(lanes // per_cell) %}
// The vector starts a whole number of vectors into the allocation.
fn load_vector_{{ name }}(position: u32) -> array<T, {{ lanes }}> {
    let at = ({{ start() }}) / {{ per_cell }}u;
    {% for cell in cells %}
    let cell{{ cell }} = {{ name }}_cell(at + {{ cell }}u);
    {% endfor %}
    return array(
    {% for lane in range(lanes) %}
        {% set bit = lane % per_cell * T.bits %}
        {% set part = "" if words == T.words else "." ~ "xyzw"[bit // 32 : bit // 32 + T.words] %}
        decode_T(cell{{ lane // per_cell }}{{ part }}{{ " >> %du" % (bit % 32) if bit % 32 else "" }}),
    {% endfor %}
    );
}

fn {{ name }}_set_cell(at: u32, raw: {{ Cell }}) {
    {% call(cell) in_page() %}{{ ("atomicStore(&%s, raw)" if atomic else "%s = raw") % cell }};{% endcall %}
}

fn store_vector_{{ name }}(position: u32, values: array<T, {{ lanes }}>) {
    let at = (p.{{ name }}_offset + position) / {{ per_cell }}u;
    {% for cell in cells %}
    {{ name }}_set_cell(at + {{ cell }}u, {{ Cell }}(
        {% for lane in range(cell * per_cell, (cell + 1) * per_cell) %}
        {% set bit = lane * T.bits % 32 %}
        {{ "| " if bit else "" if loop.first else ", " -}}
        (encode_T(values[{{ lane }}]){{ " << %du" % bit if bit else "" }})
        {% endfor %}
    ));
    {% endfor %}
}
{% endif %}
