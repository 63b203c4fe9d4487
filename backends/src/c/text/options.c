/* Whether a product and a sum may fuse is fixed here, whatever the flags. */
#if defined(__clang__)
#pragma clang fp contract($CONTRACT)
#elif defined(__GNUC__)
#pragma GCC push_options
#pragma GCC optimize("fp-contract=$CONTRACT")
/* gcc would move each operation down to its use, which runs out of registers. */
#pragma GCC optimize("no-tree-ter")
#if defined(__tune_znver2__) || defined(__tune_znver3__) || defined(__tune_znver4__) || defined(__tune_znver5__)
/* Tuned for these, it keeps addresses in vector registers, where loads must queue behind arithmetic. */
#pragma GCC target("tune=generic")
#endif
#else
#pragma STDC FP_CONTRACT OFF
#endif

