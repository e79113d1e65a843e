// Preloaded, this adds 1 ms to the C library's calls on paths under $SLOW. The loader's own calls escape it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void delay(const char *path) {
  const char *slow = getenv("SLOW");
  if (slow && path && !strncmp(path, slow, strlen(slow))) nanosleep(&(struct timespec){0, 1000000}, NULL);
}

// Each of these takes at most four arguments in registers, of which one is the path.
#define WRAP(name, path) \
  long name(void *a, void *b, void *c, void *d) { \
    delay(path); \
    return ((long (*)(void *, void *, void *, void *))dlsym(RTLD_NEXT, #name))(a, b, c, d); \
  }
WRAP(open, a) WRAP(open64, a) WRAP(stat, a) WRAP(stat64, a) WRAP(lstat, a) WRAP(lstat64, a) WRAP(opendir, a) WRAP(access, a) WRAP(readlink, a)
WRAP(__xstat, b) WRAP(__xstat64, b) WRAP(__lxstat, b) WRAP(__lxstat64, b)
