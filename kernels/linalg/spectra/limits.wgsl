// The limits of the real type R, as template variables.
{% set eps = R.info.eps | float %}
{% set bias = R.info.maxexp - 1 %}
{# Below this, a sum of squares may have lost terms to underflow, and is taken as zero. #}
{% set tiny = 16 * (R.info.tiny | float) / eps %}
