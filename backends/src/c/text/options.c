/* Whether a product and a sum may fuse is fixed here, whatever the flags. */
#if defined(__clang__) && __clang_major__ >= 11 && defined(__x86_64__)
#pragma float_control(push)
#endif
#if defined(__clang__)
#pragma clang fp contract($CONTRACT)
#elif defined(__GNUC__)
#pragma GCC push_options
#pragma GCC optimize("fp-contract=$CONTRACT")
#pragma GCC optimize("no-tree-ter") /* it would move operations down to their uses, and run out of registers */
#if defined(__tune_znver2__) || defined(__tune_znver3__) || defined(__tune_znver4__) || defined(__tune_znver5__)
#pragma GCC target("tune=generic") /* tuned for these, gcc keeps addresses in vector registers */
#endif
#else
#pragma STDC FP_CONTRACT OFF
#endif
