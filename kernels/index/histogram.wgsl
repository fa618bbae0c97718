// Counts how often each bin is named. A few bins are counted in workgroup memory, and each workgroup
// stores its own table.

{% if local %}
var<workgroup> local_counts: array<atomic<u32>, {{ local }}>;
{% endif %}

fn run(group: u32, thread: u32) {
{% if local %}
    for (var bin = thread; bin < p.bins; bin += THREADS) {
        atomicStore(&local_counts[bin], 0u);
    }
    workgroupBarrier();
{% endif %}
    for (var i = group * p.share + thread; i < min((group + 1u) * p.share, p.size); i += THREADS) {
        let bin = cast_T_u32(load_x(i));
{% if local %}
        atomicAdd(&local_counts[bin], 1u);
{% elif marks %}
        // Atomics on one address take turns, and loads do not.
        if load_counts(bin) == 0u {
            atomic_or_counts(bin, 1u);
        }
{% else %}
        atomic_add_counts(bin, 1u);
{% endif %}
    }
{% if local %}
    workgroupBarrier();
    for (var bin = thread; bin < p.bins; bin += THREADS) {
        store_partials(group * p.bins + bin, atomicLoad(&local_counts[bin]));
    }
{% endif %}
}
