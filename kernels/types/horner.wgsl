// A polynomial, from its constant term up. An emulated type loops, to keep the code small.

fn horner{{ terms }}_T(x: T, coefficients: array<T, {{ terms }}>) -> T {
    var sum = coefficients[{{ terms - 1 }}];
{% if T.native %}
    {% for power in range(terms - 1) | reverse %}
    sum = fma_T(sum, x, coefficients[{{ power }}]);
    {% endfor %}
{% else %}
    var table = coefficients;
    for (var power = {{ terms - 1 }}u + p.zero; power > 0u; power--) {
        sum = fma_T(sum, x, table[power - 1u]);
    }
{% endif %}
    return sum;
}
