#include "api/live/server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "api/live/protocol.h"

struct weir_live_server {
    int descriptor;
    weir_gate *gate;
    pthread_t thread;
    weir_live_command command;
    bool scratch;
};

// If the parent has gone, the thread that reads will find out.
static void tell_pause(void *data, const weir_pause *pause) {
    const weir_live_server *server = data;
    weir_live_answer answer = {WEIR_LIVE_PROTOCOL, *pause};
    while (send(server->descriptor, &answer, sizeof answer, MSG_NOSIGNAL) < 0 && errno == EINTR) {
    }
}

// Returns whether to go on.
static bool obey(weir_live_server *server) {
    weir_live_command *command = &server->command;
    ssize_t size = recv(server->descriptor, command, sizeof *command, 0);
    ssize_t header = (ssize_t)offsetof(weir_live_command, breakpoints);
    if (size < header || command->protocol != WEIR_LIVE_PROTOCOL)
        return size < 0 && errno == EINTR;
    weir_breakpoints list = {command->breakpoints,
                             (int32_t)((size_t)(size - header) / sizeof(weir_breakpoint))};
    weir_error *error = NULL;
    switch (command->order) {
    case WEIR_LIVE_STEP: weir_gate_step(server->gate); break;
    case WEIR_LIVE_CONTINUE: error = weir_gate_continue(server->gate, list); break;
    case WEIR_LIVE_SCRATCH: server->scratch = true; break;
    default: weir_gate_interrupt(server->gate);
    }
    bool failed = error != NULL;
    weir_error_free(error);
    return !failed;
}

static void *serve(void *data) {
    weir_live_server *server = data;
    while (obey(server)) {
    }
    weir_gate_abandon(server->gate);
    return NULL;
}

weir_error *weir_live_server_open(int descriptor, weir_live_server **out) {
    int type = 0;
    if (getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0 ||
        type != SOCK_SEQPACKET)
        return weir_fail(WEIR_INVALID, "no debugger is on descriptor %d; use `weir debug`",
                         descriptor);
    weir_live_server *server = calloc(1, sizeof *server);
    WEIR_NEED(server);
    server->descriptor = descriptor;
    weir_error *error = weir_gate_create(tell_pause, server, &server->gate);
    int problem = error ? 0 : pthread_create(&server->thread, NULL, serve, server);
    if (problem)
        error = weir_fail(WEIR_NO_MEMORY, "cannot start a thread: %s", strerror(problem));
    if (error) {
        weir_gate_destroy(server->gate);
        free(server);
        return error;
    }
    *out = server;
    return NULL;
}

void weir_live_server_attach(weir_live_server *server, weir_context *context) {
    weir_sink *sink = context->rank->sink;
    context->tap = weir_gate_tap(server->gate);
    if (sink && context->rank->id == 0)
        sink->note(sink, "paused", "yes");
}

bool weir_live_server_close(weir_live_server *server) {
    if (!server)
        return false;
    struct pollfd parent = {server->descriptor};
    bool orphaned = poll(&parent, 1, 0) > 0 && parent.revents & POLLHUP;
    shutdown(server->descriptor, SHUT_RD);
    pthread_join(server->thread, NULL);
    bool unwanted = orphaned && server->scratch;
    weir_gate_destroy(server->gate);
    free(server);
    return unwanted;
}
