/* Gives 42 only if its region ran on a device, through OpenMP with -DTARGET and else OpenACC. */
int answer(void) {
  int unseen = 40, result = 0;
#ifdef TARGET
#pragma omp target map(to : unseen) map(from : result)
#else
#pragma acc serial copyin(unseen) copyout(result)
#endif
  result = unseen++ / 20;
  return unseen + result;
}
