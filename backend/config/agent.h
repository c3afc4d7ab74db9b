/* An agent is data: NAME/agent.yaml, under the user's agents/ folder or the shipped images/. */
#pragma once

#include "backend/base/js.h"
#include "backend/base/paths.h"
#include "backend/base/strv.h"

/* Lends its image and environment to "run", and its command to a bare "exec". */
#define AGENT_PLAIN "shell"
/* Stands for the agent in a session of "run". */
#define AGENT_RUN "run"
#define AGENT_FILE "agent.yaml"
#define AGENT_CONTAINERFILE "Containerfile"

/* docs/agents.md explains each key. Folders and files are relative to the home folder. */
struct agent {
    char *path; /* of its file */
    char *description;
    char *image; /* ready-made, in place of `build` */
    char *build; /* the folder with its Containerfile; with neither, it runs the base image */
    struct strv command, sandbox_arguments, mount_arguments;
    struct strv first_words; /* patterns for arguments that are its own without "--" */
    char *setup;
    struct strv keys, variables, required;
    struct strv key_hosts, model_hosts, hosts, unwanted_hosts, startup_hosts;
    struct strv host_variables; /* patterns for what it inherits when it runs unsandboxed */
    struct strv environment, sandbox_environment; /* NAME=VALUE */
    struct strv option_variables;                 /* OPTION=VARIABLE */
    struct strv option_defaults;                  /* OPTION=VALUE */
    struct strv state, host_folders, sign_in_files;
    char *sign_in_setup;
    json_object *file; /* "status", "conversation" and "permissions": checked, and as they are */
    char *advice;      /* how to get what is required */
};

/* Appends the names of all agents, sorted. */
void agent_names(const struct paths *paths, struct strv *names);
/* Free it whatever the result. */
bool agent_load(const struct paths *paths, const char *name, struct agent *agent, struct err *err);
void agent_free(struct agent *agent);

/* The launch options that mean something only through a variable. Ends with NULL. */
extern const char *const agent_options[];
