// Counts the primes below LIMIT by a sieve and by division, and fails if the counts differ.
// It calls no library function and no intrinsic, so that LLVM's interpreter can run it too.

static char composite[LIMIT];

static int is_prime(int number) {
  for (int factor = 2; factor * factor <= number; factor++)
    if (number % factor == 0)
      return 0;
  return 1;
}

int main(void) {
  int sieved = 0, divided = 0;
  for (int number = 2; number < LIMIT; number++) {
    divided += is_prime(number);
    if (composite[number])
      continue;
    sieved++;
    for (int multiple = 2 * number; multiple < LIMIT; multiple += number)
      composite[multiple] = 1;
  }
  return sieved != divided;
}
