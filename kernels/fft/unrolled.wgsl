// One pass of a transform whose radices are compiled in.
//
// Stockham's stages, with every term in a register: the first stage reads from memory, the last
// writes to it, and between two stages the threads of a line trade terms through workgroup memory.
// Where that is too small, the real and imaginary parts take turns in it. Of a butterfly's twiddles
// only the powers 1, 2, 4 ... are looked up, and the others are their products.
{% include "fft/lines.wgsl" %}

{% from "fft/butterflies.wgsl" import rotated with context %}
{% include "fft/butterflies.wgsl" %}

{% set stages = schedule.stages() %}
{% set first, last = stages[0], stages[-1] %}
{% set trades = schedule.trades(store == "twisted") %}

const LENGTH = {{ schedule.length }}u;
const WIDTH = {{ schedule.width }}u;
const TEAM = {{ schedule.team }}u;

{% if trades %}
var<workgroup> terms: array<{{ "R" if schedule.halved else "vec2<R>" }}, {{ trades | map(attribute="size") | max }}>;
{% endif %}

// A thread's line, and its place in the team of that line.
fn seat(thread: u32, across: bool) -> vec2<u32> {
    return select(vec2(thread / TEAM, thread % TEAM), vec2(thread % WIDTH, thread / WIDTH), across);
}

{# Runs a block for each of this thread's butterflies: number `b` of `line`, with its terms in `v`. #}
{% macro each(stage) %}
    {% for round in range(stage.rounds) %}
    {
        let line = seat{{ stage.number }}.x;
        let b = seat{{ stage.number }}.y + {{ round }}u * TEAM;
        if {{ "true" if (round + 1) * schedule.team <= stage.count else "b < %du" % stage.count }} {
{{ caller("v%d_%d" % (stage.number, round)) }}
        }
    }
    {% endfor %}
{% endmacro %}

{# Declares w1, w2 ... as the powers of a root times `w0`, if there is one. `look_up` gives a power. #}
{% macro powers(radix, has_w0) %}
    {% for r in range(1, radix) %}
        {% set bit = r.bit_length() - 1 %}
        {% if r == 2 ** bit %}
            let power{{ bit }} = {{ caller(bit) }};
        {% endif %}
        {% if r == 2 ** bit and not has_w0 %}
            let w{{ r }} = power{{ bit }};
        {% else %}
            let w{{ r }} = mul_T(power{{ bit }}, w{{ r - 2 ** bit }});
        {% endif %}
    {% endfor %}
{% endmacro %}

{# Writes a stage's outputs from `lowest` on to workgroup memory, and has the block read each part. #}
{% macro trade(stage, lowest=0) %}
    {% set layout = trades[stage.number] %}
    {% for part in ([".re", ".im"] if schedule.halved else [""]) %}
    {% if stage.number or not loop.first %}
    workgroupBarrier();
    {% endif %}
    {% call(v) each(stage) %}
            let at = line * {{ layout.pitch }}u
                + (b / {{ stage.done }}u * {{ layout.block + layout.pad }}u + b % {{ stage.done }}u) * {{ layout.step }}u;
        {% for r in range(lowest, stage.radix) %}
            {% set z = "%s[%d]" % (v, r) %}
            terms[at + {{ r * stage.done * layout.step }}u] = {{ z ~ part if part else "vec2(%s.re, %s.im)" % (z, z) }};
        {% endfor %}
    {% endcall %}
    workgroupBarrier();
{{ caller(layout, part) }}
    {% endfor %}
{% endmacro %}

{% macro receive(z, part, position) %}
            {{ z }}{{ part }} = {{ "" if part else "as_complex" }}(terms[{{ position }}]);
{% endmacro %}

fn as_complex(parts: vec2<R>) -> T {
    return T(parts.x, parts.y);
}

fn run(group: u32, thread: u32) {
{% for stage in stages %}
    let seat{{ stage.number }} = seat(thread, {{ stage.across | lower }});
    {% for round in range(stage.rounds) %}
    var v{{ stage.number }}_{{ round }}: array<T, {{ stage.radix }}>;
    {% endfor %}
{% endfor %}

    // Teams past the last line repeat it, and store nothing.
    let source = start_of(min(group * WIDTH + seat0.x, p.count - 1u));
{% call(v) each(first) %}
            let turn = {{ "root(b)" if load == "twisted" else "T(1)" }};
    {% for r in range(first.radix) %}
            {{ v }}[{{ r }}] = fetch(source, b + {{ r * first.count }}u, LENGTH,
                {{ rotated("turn", r if load == "twisted" else 0, 2 * first.radix) }});
    {% endfor %}
{% endcall %}

{% for stage in stages %}
    {% call(v) each(stage) %}
        {% if stage.number %}
            {% call(bit) powers(stage.radix, false) -%}
                load_twiddles({{ stage.table + bit * stage.done }}u + b % {{ stage.done }}u)
            {%- endcall %}
            {% for r in range(1, stage.radix) %}
            {{ v }}[{{ r }}] = mul_T({{ v }}[{{ r }}], w{{ r }});
            {% endfor %}
        {% endif %}
            {{ v }} = dft{{ stage.radix }}({{ v }});
    {% endcall %}
    {% if not loop.last %}
        {% set next = loop.nextitem %}
        {% call(layout, part) trade(stage) %}
            {% call(v) each(next) %}
            let at = line * {{ layout.pitch }}u + (b + b / {{ layout.block }}u * {{ layout.pad }}u) * {{ layout.step }}u;
                {% for r in range(next.radix) %}
{{ receive("%s[%d]" % (v, r), part, "at + %du" % layout.position(r * next.count)) }}
                {%- endfor %}
            {% endcall %}
        {% endcall %}
    {% endif %}
{% endfor %}

{% set lower = range((last.radix + 1) // 2) %}
{% if store == "twisted" %}
    // The lower half of the terms fetch their mirrors from the upper. Term 0 is its own.
    {% for round in range(last.rounds) %}
    var mirror_v{{ last.number }}_{{ round }}: array<T, {{ lower | length }}>;
    {% endfor %}
    {% call(layout, part) trade(last, last.radix // 2) %}
        {% call(v) each(last) %}
            {% for r in lower %}
                {% set k = "(%du - %s)" % (schedule.length - r * last.count, "b" if r else "max(b, 1u)") %}
{{ receive("mirror_%s[%d]" % (v, r), part, "line * %du + %s * %du" % (layout.pitch, k, layout.step)) }}
            {%- endfor %}
        {% endcall %}
    {% endcall %}
{% endif %}

    let index = group * WIDTH + seat{{ last.number }}.x;
    if index >= p.count {
        return;
    }
    let start = lines_y(index);
    let turn = lines_turn(index);
{% call(v) each(last) %}
    {% if store == "twisted" %}
            let w0 = root(b);
            mirror_{{ v }}[0] = select_T(mirror_{{ v }}[0], {{ v }}[0], b == 0u);
        {% for r in lower %}
            {% set k = "b + %du" % (r * last.count) %}
            if {{ "2u * (%s) <= LENGTH" % k if 2 * r + 1 == last.radix else "true" }} {
                emit_twisted(start, {{ k }}, LENGTH, {{ v }}[{{ r }}], mirror_{{ v }}[{{ r }}],
                    {{ rotated("w0", r, 2 * last.radix) }});
            }
        {% endfor %}
        {% if last.radix is even %}
            if b == 0u {
                let middle = {{ v }}[{{ last.radix // 2 }}];
                emit(start, LENGTH / 2u, LENGTH, T(2 * middle.re, -2 * middle.im));
            }
        {% endif %}
    {% else %}
        {% if turned %}
            let w0 = root(turn * b);
            {% call(bit) powers(last.radix, true) %}root(turn * {{ 2 ** bit * last.count }}u){% endcall %}
        {% endif %}
        {% for r in range(last.radix) %}
            {% set z = "%s[%d]" % (v, r) %}
            emit(start, b + {{ r * last.count }}u, LENGTH, {{ "mul_T(%s, w%d)" % (z, r) if turned else z }});
        {% endfor %}
    {% endif %}
{% endcall %}
}
