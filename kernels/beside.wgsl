// Independent maps in one launch, each with its own range of workgroups.

fn run(group: u32, thread: u32) {
{% for n in range(parts) | reverse %}
    if group >= p.start{{ n }} {
        part{{ n }}_run(group - p.start{{ n }}, thread);
        return;
    }
{% endfor %}
}
