// Stands in for libvulkan.so.1 and passes every call on, but for the faults that a test asks for.
// The x of a dispatch picks one: 2 loses the device, and 3 fails the submission for lack of memory.
// Functions are given loose types, since the Vulkan headers need not be installed.

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_DEVICE_MEMORY = -2, DEVICE_LOST = -4 };

static void *(*device_function)(void *, const char *);
static void (*real_dispatch)(void *, uint32_t, uint32_t, uint32_t);
static int (*real_submit)(void *, uint32_t, const void *, uint64_t);
static int fault;

static void dispatch(void *commands, uint32_t x, uint32_t y, uint32_t z) {
    printf("dispatch of %u\n", x);
    fflush(stdout);
    if (fault != DEVICE_LOST) fault = x == 2 ? DEVICE_LOST : x == 3 ? OUT_OF_DEVICE_MEMORY : 0;
    real_dispatch(commands, x, y, z);
}

static int submit(void *queue, uint32_t count, const void *batches, uint64_t fence) {
    return fault ? fault : real_submit(queue, count, batches, fence);
}

static int refuse(void) { return OUT_OF_DEVICE_MEMORY; }

static void *get_device_function(void *device, const char *name) {
    void *real = device_function(device, name);
    if (getenv("REFUSE_PIPELINES") && !strcmp(name, "vkCreateComputePipelines")) return refuse;
    if (!strcmp(name, "vkCmdDispatch")) return real_dispatch = real, dispatch;
    if (!strcmp(name, "vkQueueSubmit")) return real_submit = real, submit;
    return real;
}

void *vkGetInstanceProcAddr(void *instance, const char *name) {
    static void *(*instance_function)(void *, const char *);
    if (getenv("CRASH_AT_START")) {
        fputs("no start today\n", stderr);
        abort();
    }
    if (!instance_function) instance_function = dlsym(dlopen(REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr");
    void *real = instance_function(instance, name);
    if (real && !strcmp(name, "vkGetDeviceProcAddr")) return device_function = real, get_device_function;
    return real;
}
