// Applies the change of basis that a round of `schur.wgsl` made in its window to the rest of the
// matrix: the rows above, the columns to the right, and the rows of Schur vectors below the matrix.
// A workgroup has LINES of those, and a thread for each element of a line.
const WINDOW = {{ window }}u;
const LINES = THREADS / WINDOW;

var<workgroup> old: array<T, THREADS>;

fn run(group: u32, thread: u32) {
    let matrix = group % p.count;
    let origin = u32(load_plans(8u * matrix));
    let width = u32(load_plans(8u * matrix + 1u));
    let line = group / p.count * LINES + thread / WINDOW;
    let j = thread % WINDOW;
    let is_column = line >= origin && line < p.n;
    let changes = j < width && line < p.rows && !(is_column && line < origin + width);
    let at = matrix * p.rows * p.n + select(line * p.n + origin + j, (origin + j) * p.n + line, is_column);
    if changes {
        old[thread] = load_h(at);
    }
    workgroupBarrier();
    if changes {
        var sum = T(0);
        for (var i = 0u; i < width; i++) {
            let factor = load_turn((matrix * WINDOW + i) * WINDOW + j);
            sum = T(fma(old[thread - j + i], select(factor, conj(factor), is_column), sum));
        }
        store_h(at, sum);
    }
}
