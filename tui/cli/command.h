/* The table of commands, from which parsing and help come, and what a command runs with. */
#pragma once

#include "backend/client/link.h"
#include "backend/remote/machine.h"
#include "tui/cli/args.h"

struct cli {
    struct paths paths;
    const struct machine *machine; /* from --host; NULL for this one */
    struct link *link;
    bool input_prepared; /* the user's machine has read what "send" is to send */
    uint64_t deadline;   /* in milliseconds of uv_hrtime; 0 for none */
    const char *agent;   /* for the command that stands for every agent */
    struct args args;
    int status; /* the exit code on success */
    /* Optional: a launch sets its "id" here in the cockpit, and its "hosts" once it is removed. */
    json_object *trace;
};

/* What completion offers for a command's plain words. */
enum {
    WORDS_FOLDERS = 1,
    WORDS_AGENTS = 2,
    WORDS_SESSIONS = 4,
    WORDS_COMMANDS = 8
};

struct command {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const char *details; /* optional */
    size_t min_words, max_words;
    bool takes_rest;
    bool launches; /* also takes every launch option */
    unsigned words;
    const char *verbs; /* "one|two", offered likewise */
    const struct flag *flags;
    bool (*run)(struct cli *cli, struct err *err);
};

#define ANY_NUMBER SIZE_MAX

extern const struct command command_agent, command_run, command_attach, command_list, command_stop,
    command_send, command_capture, command_wait, command_exec, command_restart, command_resume,
    command_rename, command_explain, command_events, command_keys, command_server, command_version,
    command_help, command_init, command_check, command_doctor, command_trust, command_prepare,
    command_cache, command_answer, command_held, command_network, command_completion,
    command_secret, command_web;
/* Ends with NULL. */
extern const struct command *const commands[];

/* A command, or command_agent for an agent's name. */
const struct command *command_find(const struct cli *cli, const char *name, struct err *err);
/* All of its flags, --help among them. The caller frees the array. */
struct flag *command_flags(const struct command *command);
bool command_is_host_flag(const struct flag *flag);

/* Connects to the server, starting it if need be. */
bool cli_connect(struct cli *cli, struct err *err);
/* Once connected: calls fail after this long. */
void cli_set_timeout(struct cli *cli, uint64_t milliseconds);
/* Connects, and does as link_call. */
json_object *cli_call(struct cli *cli, json_object *request, struct err *err);
/* The same, about the session that the first word names. */
json_object *cli_ask(struct cli *cli, json_object *request, struct err *err);
bool cli_has_terminal(void);
/* Whether ssh may ask for a password, or about a host key. */
bool cli_may_prompt(const struct cli *cli);
/* Writes "abx-tui: " and the cleaned text to standard error. */
void cli_say(const char *format, ...) PRINTF(1, 2);
/* What a session that has gone, as "list" described it, left for the host to run. */
void cli_say_alarms(json_object *session);
