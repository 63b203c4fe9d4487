/* The first number of a report picks a text, in which the bytes 1 to 7 stand for the others. */
FOEHN_STATIC int $NAME(foehn_core *core, const char *const *texts, const double *report) {
  char *out = core->message;
  for (const char *text = texts[(int64_t)report[0]]; *text; text++) {
    if (*text > 0 && *text < 8) out += snprintf(out, 25, "%.17g", report[(int)*text]);
    else *out++ = *text;
  }
  *out = 0;
  return out > core->message ? FOEHN_FAILED_CHECK : FOEHN_OK;
}
