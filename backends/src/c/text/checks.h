/* What a checked run returns if it finds a fault. The fields then hold no useful results. */
#define FOEHN_FAILED_CHECK 16
