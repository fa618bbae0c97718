// Inverse sine, cosine and tangent: a multiple of pi / 4, plus or minus a series in a number no
// larger than 1/2.
// Types: float

// eighths * pi / 4 + head + tail, where `tail` is much smaller than `head`.
struct Arc_T { eighths: T, head: T, tail: T }

fn arc_join_T(arc: Arc_T) -> T {
    let high = T(fenced_fma(arc.eighths, quarter_pi_high(), arc.head));
    return T(high + fenced_fma(arc.eighths, quarter_pi_low(), arc.tail));
}

// Where the condition holds, what the arc lacks of so many eighths of a turn.
fn arc_complement_T(arc: Arc_T, eighths: T, condition: bool) -> Arc_T {
    let sign = T(select(1, -1, condition));
    let whole = T(fma(sign, arc.eighths, select(0, eighths, condition)));
    return Arc_T(whole, T(sign * arc.head), T(sign * arc.tail));
}

// asin|x|, which above 1/2 is pi / 2 - 2 asin(sqrt((1 - |x|) / 2)).
fn asin_arc_T(x: T) -> Arc_T {
    let near = is_below_T(x, -1);
    let z = T(select(fma(abs(x), -0.5, 0.5), x * x, near));
    let head = T(select(select(-2 * root(z), nan(), signbit(z)), abs(x), near));
    return Arc_T(T(select(2, 0, near)), fence_T(head), T(head * z * asin_series(z)));
}

fn asin_T(x: T) -> T { return copysign_T(arc_join_T(asin_arc_T(x)), x); }

fn acos_T(x: T) -> T {
    let arc = arc_complement_T(asin_arc_T(x), T(2), true);
    return arc_join_T(arc_complement_T(arc, T(4), signbit_T(x)));
}

// The angle of a point in the first quadrant whose larger coordinate is of moderate size.
// Near the diagonal, the point is first turned by one eighth.
struct Slope_T { rise: T, run: T, turn: T, steep: bool }

fn slope_T(y: T, x: T) -> Slope_T {
    let steep = T(y > x);
    let small = select_T(y, x, steep);
    let large = select_T(x, y, steep);
    let turn = T(select(0, 1, small + small > large));
    return Slope_T(T(fenced_fma(minus(turn), large, small)), T(fenced_fma(turn, small, large)), turn, steep);
}

fn atan_arc_T(slope: Slope_T) -> Arc_T {
    let t = T(fence(quotient(slope.rise, slope.run)));
    let arc = Arc_T(slope.turn, t, T(t * (t * t) * atan_series(t * t)));
    return arc_complement_T(arc, T(2), slope.steep);
}

fn atan_T(x: T) -> T {
    let arc = atan_arc_T(slope_T(abs_T(limited_T(x, 60)), T(1)));
    // A compiler that sorts the slope's sides with `min` and `max` loses NaN.
    return select_T(copysign_T(arc_join_T(arc), x), x, isnan_T(x));
}

// |x| + i |y|, scaled to a moderate size in the same direction. The origin lies along the real axis.
fn direction_T(y: T, x: T) -> C {
    var point = C(abs(x), abs(y));
    let larger = with_high_word_T(x, max(high_word_T(point.re), high_word_T(point.im)));
    if !is_positive_within_T(larger, -20, 60) {
        point = fence_C(scaled_C(point, power_of_two_T(-common_exponent_T(x, y))));
        if !ordered_T(x, y) {
            // Both, or a compiler that sorts them with `min` and `max` would lose it.
            point = C(nan_T(), nan_T());
        } else if isinf_C(point) | iszero_C(point) {
            point = C(select(0, 1, isinf(x) || !isinf(y)), select(0, 1, isinf(y)));
        }
    }
    return point;
}

fn atan2_T(y: T, x: T) -> T {
{% if T.size == 8 and T.native %}
    // Angles are often subtracted, and in float64 the memory traffic hides the extra work.
    return copysign_T(fine_atan2_T(y, x).high, y);
{% else %}
    let point = direction_T(y, x);
    let arc = arc_complement_T(atan_arc_T(slope_T(point.im, point.re)), T(4), signbit_T(x));
    return copysign_T(arc_join_T(arc), y);
{% endif %}
}

// atan2 with a few more bits: the roundings in the slope are made good.
fn fine_atan2_T(y: T, x: T) -> Pair_T {
    let point = direction_T(y, x);
    let slope = slope_T(point.im, point.re);
    let arc = arc_complement_T(atan_arc_T(slope), T(4), signbit_T(x));
    let flipped = slope.steep != signbit_T(x);
    let t = negate_if_T(arc.head, flipped);
    let run_low = T(slope.turn * two_sum(point.re, point.im).low);
    let t_low = T((residual(slope.rise, t, slope.run) - t * run_low) / fma(slope.rise, t, slope.run));
    let high = T(fast_two_sum(fence(arc.eighths * quarter_pi_high()), arc.head));
    let low = T(fma(arc.eighths, quarter_pi_low(), high.low + negate_if_T(t_low, flipped)));
    let sum = T(fast_two_sum(high.high, fence(arc.tail + low)));
    return Pair_T(negate_if_T(sum.high, signbit_T(y)), negate_if_T(sum.low, signbit_T(y)));
}
