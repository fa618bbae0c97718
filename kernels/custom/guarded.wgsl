// A user's function, which gives `mark` instead if the driver has ended one of its loops early.
//
// Once an invocation has used up its turns, each later loop ends after one. So if a loop of two
// turns still runs in full after the call, all the loops before it did.

fn {{ guarded }}(
{% for type in inputs %}
    argument{{ loop.index0 }}: {{ type }},
{% endfor %}
    mark: {{ output }},
) -> {{ output }} {
    let result = {{ function }}({% for _ in inputs %}argument{{ loop.index0 }}, {% endfor %});
    var turns = 0u;
    var state = 1u;
    while turns < 2u + p.zero && state != 0u {
        state = state * 3u + 2u;
        turns++;
    }
    return select(mark, result, turns == 2u);
}
