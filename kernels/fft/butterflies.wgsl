// Transforms of a few terms, held in registers.
//
// An odd prime pairs the terms j and n - j, which share a cosine and a sine. A composite length is
// a grid of two shorter ones, with no twiddles between them if they are coprime (Good and Thomas).

{# `z` times exp(-2 pi i k / n). #}
{% macro rotated(z, k, n) -%}
    {% if k == 0 -%}
        {{ z }}
    {%- elif 4 * k == n -%}
        T({{ z }}.im, -1 * {{ z }}.re)
    {%- else -%}
        T({{ z }} * T({{ schedule.cos(k, n) }}, {{ -schedule.sin(k, n) }}))
    {%- endif %}
{%- endmacro %}

{% for n, grid in schedule.butterflies().items() %}
fn dft{{ n }}(x: array<T, {{ n }}>) -> array<T, {{ n }}> {
{% if n == 2 %}
    return array(T(x[0] + x[1]), T(x[0] - x[1]));
{% elif not grid %}
    {% set pairs = range(1, n // 2 + 1) %}
    {% for j in pairs %}
    let sum{{ j }} = T(x[{{ j }}] + x[{{ n - j }}]);
    let gap{{ j }} = T(x[{{ j }}] - x[{{ n - j }}]);
    {% endfor %}
    var y: array<T, {{ n }}>;
    y[0] = T(x[0]{% for j in pairs %} + sum{{ j }}{% endfor %});
    {% for k in pairs %}
    {
        var even = x[0];
        var odd = scaled_T(gap1, R({{ schedule.sin(k, n) }}));
        {% for j in pairs %}
        even = add_T(even, scaled_T(sum{{ j }}, R({{ schedule.cos(j * k, n) }})));
        {% if j > 1 %}
        odd = add_T(odd, scaled_T(gap{{ j }}, R({{ schedule.sin(j * k, n) }})));
        {% endif %}
        {% endfor %}
        y[{{ k }}] = T(even.re + odd.im, even.im - odd.re);
        y[{{ n - k }}] = T(even.re - odd.im, even.im + odd.re);
    }
    {% endfor %}
    return y;
{% else %}
    {% set rows, columns, coprime = grid %}
    {% for column in range(columns) %}
    let column{{ column }} = dft{{ rows }}(array(
        {% for row in range(rows) %}
        x[{{ (row * columns + column * (rows if coprime else 1)) % n }}],
        {% endfor %}
    ));
    {% endfor %}
    {% for row in range(rows) %}
    let row{{ row }} = dft{{ columns }}(array(
        {% for column in range(columns) %}
        {{ rotated("column%d[%d]" % (column, row), 0 if coprime else row * column, n) }},
        {% endfor %}
    ));
    {% endfor %}
    return array(
        {% for k in range(n) %}
        row{{ k % rows }}[{{ k % columns if coprime else k // rows }}],
        {% endfor %}
    );
{% endif %}
}
{% endfor %}
