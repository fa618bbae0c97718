// What every kernel is set in: its parameters, its arrays and the entry point.

const THREADS = {{ THREADS }}u;

struct Parameters {
{% for word in frame.words %}
    {{ word }}: u32,
{% endfor %}
}

{% for words, atomic, writable in frame.bindings %}
@group(0) @binding({{ loop.index0 }})
var<storage, {{ "read_write" if writable else "read" }}> binding{{ loop.index0 }}:
    array<{{ "atomic<u32>" if atomic else "u32" if words == 1 else "vec%d<u32>" % words }}>;
{% endfor %}

{% if frame.immediate %}
var<immediate> p: Parameters;
{% else %}
@group(0) @binding({{ frame.bindings | length }}) var<uniform> p: Parameters;
{% endif %}

{% if frame.hides_zero %}
// Takes the place of `p.zero` where the driver would find that out, and then fold every fence away.
var<private> hidden_zero: u32;
{% endif %}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
{% if frame.hides_zero %}
    hidden_zero = id.z;
{% endif %}
    let group = p.first_group + id.y * {{ frame.fold }}u + id.x;
    if group < p.end_group {
        run(group, thread);
    }
}
