// Written by scripts/coefficients.py. A constant is the sum of its high and low pieces.
// Types: float

{% if T.size == 4 %}
fn ln2_high_T() -> T { return T(0.693115234); }
fn ln2_low_T() -> T { return T(3.19461833e-05); }
fn log10_2_high_T() -> T { return T(0.301025391); }
fn log10_2_low_T() -> T { return T(4.60503907e-06); }
fn log2_e_high_T() -> T { return T(1.44269502); }
fn log2_e_low_T() -> T { return T(1.92596303e-08); }
fn log10_e_high_T() -> T { return T(0.434294492); }
fn log10_e_low_T() -> T { return T(-1.010305e-08); }
fn quarter_pi_high_T() -> T { return T(0.785398245); }
fn quarter_pi_low_T() -> T { return T(-8.14603425e-08); }
fn half_pi_high_T() -> T { return T(1.57079637); }
fn half_pi_low_T() -> T { return T(-4.37113883e-08); }
fn half_pi_lowest_T() -> T { return T(-1.71512451e-15); }
fn twelfth_high_T() -> T { return T(0.0833333358); }
fn twelfth_low_T() -> T { return T(-2.48352694e-09); }

// exp(x) = 1 + x + x^2 P(x), for |x| <= 0.348.
fn exp_series_T(x: T) -> T {
    return T(horner(
        x,
        0.5, 0.16666545, 0.0416662842,
        0.00836651679, 0.00139464089,
    ));
}

// 2 atanh(u / 2) = u + u^3 P(u^2), for |u| <= 0.344.
fn log_series_T(x: T) -> T {
    return T(horner(
        x,
        0.0833334699, 0.01249291, 0.00233425223,
    ));
}

// 2 atanh(u / 2) = u + u^3 / 12 + u^5 P(u^2), with the further bits that pow needs.
fn fine_log_series_T(x: T) -> T {
    return T(horner(
        x,
        0.0125000486, 0.00223022536, 0.000457514892,
    ));
}

// sin(x) = x + x^3 P(x^2), for |x| <= 0.81.
fn sin_series_T(x: T) -> T {
    return T(horner(
        x,
        -0.166666523, 0.00833202712, -0.000194968583,
    ));
}

// cos(x) = 1 - x^2 / 2 + x^4 P(x^2), for |x| <= 0.81.
fn cos_series_T(x: T) -> T {
    return T(horner(
        x,
        0.0416666418, -0.00138871686, 2.44155181e-05,
    ));
}

// asin(x) = x + x^3 P(x^2), for |x| <= 0.5.
fn asin_series_T(x: T) -> T {
    return T(horner(
        x,
        0.166667536, 0.0749524161, 0.0454770885,
        0.0241476744, 0.0422184207,
    ));
}

// atan(x) = x + x^3 P(x^2), for |x| <= 0.5.
fn atan_series_T(x: T) -> T {
    return T(horner(
        x,
        -0.333333284, 0.199994996, -0.142722517,
        0.109423712, -0.0798913166, 0.0387920551,
    ));
}

// sinh(x) = x + x^3 P(x^2), for |x| <= 1.
fn sinh_series_T(x: T) -> T {
    return T(horner(
        x,
        0.166666672, 0.00833335053, 0.000198360663,
        2.81743883e-06,
    ));
}

// tanh(x) = x + x^3 P(x^2), for |x| <= 0.625.
fn tanh_series_T(x: T) -> T {
    return T(horner(
        x,
        -0.333332837, 0.133314908, -0.053743504,
        0.0206506047, -0.00571706379,
    ));
}

// Phi(-t) = exp(-t^2 / 2) P((t - 4) / (t + 4)) / (t + 4), for t from 0 to 40.
fn gelu_series_T(x: T) -> T {
    return T(horner(
        x,
        0.755285144, -0.607896507, 0.387137622,
        -0.186525419, 0.060394939, -0.00751723675,
        -0.00347578293, 0.0015706463, 0.00012939822,
        -0.000160222975,
    ));
}

// A word of 2 / pi, with the point after the second. Lavapipe would turn a lookup in
// an array into branches, which compile several times slower than the rest of `sin`.
fn two_over_pi_T(index: u32) -> u32 {
    let row = index / 4u;
    var words = vec4(0u);
    words = select(words, vec4(0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u), row == 0u);
    words = select(words, vec4(0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u), row == 1u);
    words = select(words, vec4(0xfe5163abu, 0xdebbc561u, 0u, 0u), row == 2u);
    return words[index % 4u];
}
{% else %}
fn ln2_high_T() -> T { return T(0.6931471805592082); }
fn ln2_low_T() -> T { return T(7.371002565167799e-13); }
fn log10_2_high_T() -> T { return T(0.30102999566361177); }
fn log10_2_low_T() -> T { return T(3.694239077158931e-13); }
fn log2_e_high_T() -> T { return T(1.4426950408889634); }
fn log2_e_low_T() -> T { return T(2.0355273740931033e-17); }
fn log10_e_high_T() -> T { return T(0.4342944819032518); }
fn log10_e_low_T() -> T { return T(1.098319650216765e-17); }
fn quarter_pi_high_T() -> T { return T(0.7853981633974483); }
fn quarter_pi_low_T() -> T { return T(3.061616997868383e-17); }
fn half_pi_high_T() -> T { return T(1.5707963267948966); }
fn half_pi_low_T() -> T { return T(6.123233995736766e-17); }
fn half_pi_lowest_T() -> T { return T(-1.4973849048591698e-33); }
fn twelfth_high_T() -> T { return T(0.08333333333333333); }
fn twelfth_low_T() -> T { return T(4.625929269271485e-18); }

// exp(x) = 1 + x + x^2 P(x), for |x| <= 0.348.
fn exp_series_T(x: T) -> T {
    return T(horner(
        x,
        0.5000000000000006, 0.16666666666666685, 0.041666666666574856,
        0.008333333333314673, 0.0013888888932212173, 0.00019841269903111635,
        2.480150442664488e-05, 2.755722767694138e-06, 2.762640504782099e-07,
        2.5114618305615775e-08,
    ));
}

// 2 atanh(u / 2) = u + u^3 P(u^2), for |u| <= 0.344.
fn log_series_T(x: T) -> T {
    return T(horner(
        x,
        0.08333333333333422, 0.012499999999811452, 0.002232142870842248,
        0.0004340273063687024, 8.878706741348388e-05, 1.8693011608831737e-05,
        4.51773474528435e-06,
    ));
}

// 2 atanh(u / 2) = u + u^3 / 12 + u^5 P(u^2), with the further bits that pow needs.
fn fine_log_series_T(x: T) -> T {
    return T(horner(
        x,
        0.012500000000000731, 0.0022321428570358536, 0.0004340277837403706,
        8.87782406113193e-05, 1.878270291164125e-05, 4.045418671281792e-06,
        1.0073749248197561e-06,
    ));
}

// sin(x) = x + x^3 P(x^2), for |x| <= 0.81.
fn sin_series_T(x: T) -> T {
    return T(horner(
        x,
        -0.16666666666666616, 0.008333333333318491, -0.0001984126982661952,
        2.7557312574497007e-06, -2.505058206963592e-08, 1.5886560191215272e-10,
    ));
}

// cos(x) = 1 - x^2 / 2 + x^4 P(x^2), for |x| <= 0.81.
fn cos_series_T(x: T) -> T {
    return T(horner(
        x,
        0.04166666666666657, -0.001388888888886882, 2.480158728611465e-05,
        -2.7557313368192225e-07, 2.087558847979095e-09, -1.1352637707031949e-11,
    ));
}

// asin(x) = x + x^3 P(x^2), for |x| <= 0.5.
fn asin_series_T(x: T) -> T {
    return T(horner(
        x,
        0.16666666666666763, 0.07499999999970257, 0.04464285717512476,
        0.030381942683478717, 0.02237221566323634, 0.017351600050942887,
        0.013980961844210714, 0.011397773330962207, 0.0107865417335837,
        0.003683000082545164, 0.021763590397409344, -0.021077409994950294,
        0.032676957930028096,
    ));
}

// atan(x) = x + x^3 P(x^2), for |x| <= 0.5.
fn atan_series_T(x: T) -> T {
    return T(horner(
        x,
        -0.33333333333333315, 0.19999999999993445, -0.14285714284977766,
        0.11111111069363362, -0.09090907692056172, 0.07692277476277794,
        -0.06666223700273309, 0.05877809340477534, -0.052300302139506094,
        0.04589533680574436, -0.0371213097869116, 0.023659332275510127,
        -0.008368782633485667,
    ));
}

// sinh(x) = x + x^3 P(x^2), for |x| <= 1.
fn sinh_series_T(x: T) -> T {
    return T(horner(
        x,
        0.16666666666666669, 0.008333333333333139, 0.0001984126984143768,
        2.7557319155337e-06, 2.505212339855279e-08, 1.6057240340884456e-10,
        7.759312217547371e-13,
    ));
}

// tanh(x) = x + x^3 P(x^2), for |x| <= 0.625.
fn tanh_series_T(x: T) -> T {
    return T(horner(
        x,
        -0.33333333333332876, 0.1333333333326492, -0.05396825393248364,
        0.02186948760198628, -0.008863221319478445, 0.003591991572174171,
        -0.0014549704830037864, 0.0005863525062259691, -0.00022863328573937355,
        7.721923020556961e-05, -1.6107571143111816e-05,
    ));
}

// Phi(-t) = exp(-t^2 / 2) P((t - 4) / (t + 4)) / (t + 4), for t from 0 to 40.
fn gelu_series_T(x: T) -> T {
    return T(horner(
        x,
        0.7552851304157515, -0.6078966419718921, 0.3871374007422198,
        -0.18652185795966272, 0.06039657489064857, -0.0075401889665206,
        -0.0034796923612634644, 0.0016308184545486798, 0.00013334424523088028,
        -0.0002310949142367807, -1.907826453309806e-06, 3.51446227557531e-05,
        7.149218921138584e-07, -5.920180666452424e-06, -6.25138426271575e-07,
        1.022200642730305e-06, 2.64094838176193e-07, -1.5702061726451026e-07,
        -7.725177651761635e-08, 1.6369094629034075e-08, 1.4709952515899658e-08,
        -4.2902935547469966e-10, -1.2381974995466477e-09,
    ));
}

// A word of 2 / pi, with the point after the second. Lavapipe would turn a lookup in
// an array into branches, which compile several times slower than the rest of `sin`.
fn two_over_pi_T(index: u32) -> u32 {
    let row = index / 4u;
    var words = vec4(0u);
    words = select(words, vec4(0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u), row == 0u);
    words = select(words, vec4(0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u), row == 1u);
    words = select(words, vec4(0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u), row == 2u);
    words = select(words, vec4(0x06492eeau, 0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu), row == 3u);
    words = select(words, vec4(0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u), row == 4u);
    words = select(words, vec4(0x3991d639u, 0x835339f4u, 0x9c845f8bu, 0xbdf9283bu), row == 5u);
    words = select(words, vec4(0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu), row == 6u);
    words = select(words, vec4(0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du), row == 7u);
    words = select(words, vec4(0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau), row == 8u);
    words = select(words, vec4(0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u, 0xfc7b6babu), row == 9u);
    return words[index % 4u];
}
{% endif %}
