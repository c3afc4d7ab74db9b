/* What a process uses to confine itself: limits, Landlock and seccomp. */
#pragma once

#include <linux/landlock.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

#include "vt/mem.h"

/* Sanitizers trace the process, read /proc, write reports and reserve terabytes. */
#if defined(__SANITIZE_ADDRESS__)
#define SANITIZED true
#elif defined(__has_feature)
#define SANITIZED __has_feature(address_sanitizer)
#else
#define SANITIZED false
#endif

/* From Linux 5.19 and 6.2, which the headers may predate. */
#define RESTRICT_REFER (1ULL << 13)
#define RESTRICT_TRUNCATE (1ULL << 14)

/* Sets a limit to `wanted`, or as near as it can be, for good. Returns what it is. */
size_t restrict_limit(int resource, rlim_t wanted);
bool restrict_drop_capabilities(void);

/* One that denies all that the kernel knows of; -1 if its Landlock is older than that version. */
int restrict_new_ruleset(int oldest);
/* Leaves out the kinds of access that the kernel does not know, or that a file cannot have. */
void restrict_permit(int ruleset, const char *path, uint64_t access);

/* `names` has spaces between the system calls. */
bool restrict_allow(scmp_filter_ctx filter, const char *names);
/* These add to the variable `filter`. */
#define ALLOW_IF(call, ...)                                   \
    (seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(call), \
                      COUNT(((struct scmp_arg_cmp[]){__VA_ARGS__})), __VA_ARGS__) == 0)
#define IS(argument, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)
#define MASKED(argument, mask, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)
