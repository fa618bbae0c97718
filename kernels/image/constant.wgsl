// Writes its parameters to an array.

fn run(group: u32, thread: u32) {
    var words = array({% for n in range(words) %}p.word{{ n }}, {% endfor %});
    if thread < p.count {
        store_out(p.start + thread, words[thread]);
    }
}
