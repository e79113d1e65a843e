// An old driver's NVML, with one GPU that has no power meter. It lacks nvmlDeviceGetMemoryInfo_v2.
#include <string.h>
int nvmlInit(void) { return 0; }
int nvmlSystemGetDriverVersion(char *to, unsigned size) { strncpy(to, "418.39", size); return 0; }
int nvmlDeviceGetCount(unsigned *to) { *to = 1; return 0; }
int nvmlDeviceGetHandleByIndex(unsigned index, void **to) { *to = &"card"; return 0; }
int nvmlDeviceGetUUID(void *card, char *to, unsigned size) { strncpy(to, "GPU-aa", size); return 0; }
int nvmlDeviceGetName(void *card, char *to, unsigned size) { strncpy(to, "Tesla K80", size); return 0; }
int nvmlDeviceGetCudaComputeCapability(void *card, int *major, int *minor) { *major = 3, *minor = 7; return 0; }
int nvmlDeviceGetUtilizationRates(void *card, unsigned *to) { to[0] = 42; return 0; }
int nvmlDeviceGetPowerUsage(void *card, unsigned *to) { return 3; }
int nvmlDeviceGetMemoryInfo(void *card, unsigned long long *to) { to[0] = 8 << 20, to[2] = 2 << 20; return 0; }
