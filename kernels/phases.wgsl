// Reductions and maps in turn. A workgroup has the same rows in each, so a barrier is all that lies
// between them, and what one phase has read or written is still in the cache for the next.

fn run(group: u32, thread: u32) {
{% for is_map in maps %}
    {% set n = loop.index0 %}
    {% if n %}
    storageBarrier();
    {% endif %}
    {% if is_map %}
    for (var turn = thread; turn < p.turns{{ n }}; turn += THREADS) {
        part{{ n }}_run(0u, group * p.turns{{ n }} + turn);
    }
    {% else %}
    part{{ n }}_run(group, thread);
    {% endif %}
{% endfor %}
}
