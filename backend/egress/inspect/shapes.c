#include "backend/egress/inspect/shapes.h"

#include <ctype.h>
#include <string.h>

#include "vt/mem.h"

#define ALNUM "[A-Za-z0-9]"
#define WORD "[A-Za-z0-9_-]"
#define BASE64 "[A-Za-z0-9+/=]"
#define END "(?!" ALNUM ")"
#define PEM(edge) "-----" edge "[A-Z0-9 +]{1,24}PRIVATE[ +]KEY(?:[ +]BLOCK)?-----"
#define ASSIGNED "[\"']?[ \\t]{0,8}(?::=|=>|[:=])[ \\t]{0,8}[\"'`]?"
/* .NET's PublicKeyToken, tokens that only name a request, a secret's ARN, a contract's address. */
#define NOT_AN_IDENTIFIER                                                               \
    "(?<!publickey|public_key_|clientrequest|client_request_|idempotency|idempotency_)" \
    "(?!(?<=\\bchange|lifecycleaction)token|(?<=\\d{12}:)secret:|token" ASSIGNED        \
    "0x[0-9a-f]{40}\\b)"

static int class_of(unsigned char c)
{
    return islower(c) ? 'a' : isupper(c) ? 'A' : isdigit(c) ? '0' : strchr("_-.", c) ? 0 : '/';
}

/* Random text changes between cases and digits at every other character, and names seldom do. */
static bool looks_random(const char *text, size_t len)
{
    size_t changes = 0, digits = 0;
    for (size_t i = 1; i < len; i++) {
        int before = class_of(text[i - 1]), now = class_of(text[i]);
        digits += now == '0';
        changes +=
            before && now && before != now && before != '/' && !(before == 'A' && now == 'a');
    }
    return digits > 0 && changes * (len >= 32 ? 5 : 4) >= len;
}

static bool is_real_password(const char *text, size_t len)
{
    static const char *const examples[] = {"password", "pass",     "passwd", "pwd",  "secret",
                                           "postgres", "changeme", "token",  "test", "root",
                                           "guest",    "admin",    "xxx",    "xxxx", "bar"};
    for (size_t i = 0; i < COUNT(examples); i++)
        if (strlen(examples[i]) == len && strncasecmp(examples[i], text, len) == 0)
            return false;
    return true;
}

static bool passes_luhn(const char *text, size_t len)
{
    unsigned sum = 0, digits = 0;
    while (len-- > 0) {
        if (!isdigit((unsigned char)text[len]))
            continue;
        unsigned value = (text[len] - '0') << (digits++ % 2);
        sum += value > 9 ? value - 9 : value;
    }
    return sum % 10 == 0;
}

static bool passes_mod97(const char *text, size_t len)
{
    unsigned rest = 0;
    for (size_t i = 0; i < len; i++) {
        char c = text[(i + 4) % len];
        if (c != ' ')
            rest = (c <= '9' ? rest * 10 + (c - '0') : rest * 100 + (c - 'A' + 10)) % 97;
    }
    return rest == 1;
}

/* Where two match at one place, the earlier row names it. */
const struct shape shapes_secret[] = {
    {"secret", "secret token passw apikey api_key api-key access_key private_key accountkey",
     "(?i)(?<!page|page_|next|next_|continuation|continuation_)" NOT_AN_IDENTIFIER
     "(?:secret(?:_?key(?:_base)?)?|token|passw(?:or)?d|(?:api|access|private|account)[_-]?"
     "key)" ASSIGNED "\\K[A-Z0-9+/_~][A-Z0-9+/_~.!@#^*-]{15,511}+={0,2}+(?![(\\[<])",
     .check = looks_random},
    /* Lines may carry numbers, quotes or diff marks, and the end may have been cut off. */
    {"private-key", "-----BEGIN",
     .pattern = "(?s)" PEM("BEGIN") "(?:[\\sA-Za-z0-9+/=.]{12,16384}+" PEM("END") //
     "|(?:(?!-----).){0,200}?" BASE64 "{40,}+(?:.{1,32}?" BASE64 "{40,}+)*+"      //
     "(?:.{0,160}?" PEM("END") ")?)"},
    {"private-key", "AGE-SECRET-KEY-1", .pattern = "AGE-SECRET-KEY-1[A-Z0-9]{58}"},
    {"anthropic-key", "sk-ant-", .pattern = "sk-ant-" WORD "{20,512}+"},
    {"openai-key", "sk-proj- sk-svcacct- sk-admin-",
     .pattern = "sk-(?:proj|svcacct|admin)-(?=" WORD "{0,512}?[A-Z0-9])" WORD "{20,512}+"},
    {"api-key", "sk-", "sk-(?=" WORD "{0,64}?" ALNUM "{20})" WORD "{20,512}+", .faint = true},
    {"api-key", "xai- gsk_ pplx-", "(?:xai-|gsk_|pplx-)" ALNUM "{40,128}+", .faint = true},
    {"aws-key", "AKIA ASIA", "A[KS]IA[A-Z0-9]{16}" END, .faint = true},
    {"google-key", "AIza", "AIza" WORD "{35,64}+", .faint = true},
    {"google-token", "ya29. GOCSPX-", .pattern = "(?:ya29\\.(?:c\\.)?|GOCSPX-)" WORD "{24,4096}+"},
    {"github-token", "ghp_ gho_ ghu_ ghs_ ghr_", .pattern = "gh[pousr]_" ALNUM "{30,255}+"},
    {"github-token", "github_pat_", .pattern = "github_pat_(?=" ALNUM "{20})\\w{30,255}+"},
    {"gitlab-token", "glpat- glrt- gldt-",
     .pattern = "gl(?:pat|rt|dt)-" WORD "{20,255}+(?:\\.[a-z0-9]{2}\\.[a-z0-9]{9})?"},
    {"slack-token", "xox xapp-", "(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{10,255}+", .faint = true},
    {"slack-webhook", "hooks.slack.com/",
     .pattern = "hooks\\.slack\\.com/services/\\KT[A-Z0-9]{6,}+/B[A-Z0-9]{6,}+/" ALNUM "{20,64}+"},
    {"stripe-key", "sk_live_ rk_live_ sk_test_ whsec_",
     .pattern = "(?:[sr]k_live|sk_test|whsec)_" ALNUM "{20,255}+"},
    {"npm-token", "npm_", "npm_" ALNUM "{36}" END, .faint = true},
    {"pypi-token", "pypi-AgE", .pattern = "pypi-AgE" WORD "{50,1024}+"},
    {"huggingface-token", "hf_", "hf_" ALNUM "{34,40}" END, .faint = true},
    {"docker-token", "dckr_pat_", .pattern = "dckr_pat_" WORD "{24,64}+"},
    {"digitalocean-token", "dop_v1_", .pattern = "dop_v1_[a-f0-9]{64}"},
    {"sendgrid-key", "SG.", "SG\\." WORD "{22}\\." WORD "{43}", .faint = true},
    {"vault-token", "hvs.", "hvs\\." WORD "{24,512}+", looks_random, .faint = true},
    {"jwt", "eyJ", "eyJ" WORD "{8,4096}+\\.eyJ" WORD "{4,16384}+\\." WORD "{8,2048}+",
     .faint = true},
    {"bearer-token", "Bearer", "(?i)Bearer \\K[A-Z0-9+/_~.-]{20,4096}+={0,2}",
     .check = looks_random},
    {"password", "Authorization",
     "(?i)Authorization" ASSIGNED "Basic \\K" BASE64 "{12,1024}+(?![\\w(.])", .guessable = true},
    {"password", "://",
     "://[\\w.%+~-]{0,128}+:\\K(?![$%*])[^\\s/@\"'`<>{}\\[\\]\\\\]{3,256}+(?=@\\w)",
     is_real_password, .guessable = true},
    /* As in an env file. */
    {"password", "PASSWORD=",
     "PASSWORD=[\"']?\\K(?![$%])(?=[^\\s\"']{0,128}?[0-9])[^\\s\"'`<>{}()\\[\\]\\\\,;]{8,128}+"
     "(?![(\\[{])",
     .guessable = true},
    {0}};

const struct shape shapes_personal[] = {
    /* Not git@host, a URL's user, or an image named like icon@2x.png. */
    {"email",
     .pattern = "(?<![\\w.%+-])(?<!://)(?!git@)[+-]?+\\K[\\w.%+-]{1,64}+@(?![0-9]x\\.)"
                "(?:[A-Za-z0-9-]{1,63}+\\.){1,8}[A-Za-z]{2,24}+(?![\\w(])",
     .guessable = true},
    {"card-number",
     .pattern =
         "(?<![\\w.-])(?:(?:4\\d{3}|5[1-5]\\d\\d|2[2-7]\\d\\d|6011|65\\d\\d|35\\d\\d)"
         "([ -]?)\\d{4}\\1\\d{4}\\1\\d{4}|3[47]\\d\\d([ -]?)\\d{6}\\2\\d{5})(?![\\w-]|\\.\\d)",
     .check = passes_luhn, .guessable = true},
    {"ssn", .pattern = "(?<![\\w-])(?!000|666|9)\\d{3}-(?!00)\\d\\d-(?!0000)\\d{4}(?![\\w-])",
     .guessable = true},
    {"iban",
     .pattern = "\\b[A-Z]{2}\\d\\d( ?)[A-Z0-9]{4}(?:\\1[A-Z0-9]{4}){1,6}(?:\\1[A-Z0-9]{1,3})?\\b",
     .check = passes_mod97, .guessable = true},
    {"phone",
     .pattern = "(?<![\\w+)\\].-])(?:\\+[1-9](?:[ -]?\\(?\\d\\)?){9,14}|"
                "\\([2-9]\\d\\d\\) ?\\d{3}-\\d{4}|[2-9]\\d\\d-\\d{3}-\\d{4})(?![\\w-]|\\.\\d)",
     .guessable = true},
    {0}};
