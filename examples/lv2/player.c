/* A plug-in that plays a model file and an impulse response, in mono or stereo. The host's worker
 * loads them, and the audio processor does the rest: what is here is LV2's side of that. */
#include "loader.h"
#include "plugins.h"

#include <lv2/atom/forge.h>
#include <lv2/atom/util.h>
#include <lv2/core/lv2_util.h>
#include <lv2/log/logger.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>
#include <stdlib.h>
#include <string.h>

#define PLAYER_URI "urn:tactus:player"
#define STEREO_URI PLAYER_URI "-stereo"

/* Only the stereo player has the last two. */
enum { IN, OUT, KNOB1, KNOB2, SIZE, LATENCY, CONTROL, NOTIFY, IN_RIGHT, OUT_RIGHT, PORT_COUNT };

/* What goes to the worker and comes back, cut off after the path's zero. */
typedef struct job {
    enum { NO_JOB, OPEN, RESIZE, COLLECT } kind;
    file_kind file;
    float size;
    uint32_t restores;
    bool one_knob;
    char path[PATH_BYTES];
} job;

typedef struct player {
    void *ports[PORT_COUNT];
    LV2_Worker_Schedule *worker;
    LV2_Log_Logger logger;
    LV2_Atom_Forge forge;
    struct {
        LV2_URID files[FILE_KINDS], get, set, property, value;
    } uris;
    loader loader;

    /* The audio thread's own. It keeps one job with the worker at a time, so that a full queue
     * loses nothing and a dragged control causes no backlog. */
    job next[FILE_KINDS];
    bool worker_is_busy, must_notify[FILE_KINDS];
    choice playing;
} player;

static LV2_Handle instantiate(const LV2_Descriptor *descriptor, double rate, const char *bundle,
                              const LV2_Feature *const *features)
{
    (void)bundle;
    LV2_URID_Map *map = lv2_features_data(features, LV2_URID__map);
    LV2_Worker_Schedule *worker = lv2_features_data(features, LV2_WORKER__schedule);
    player *self = map && worker ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return NULL;
    self->worker = worker;
    lv2_log_logger_init(&self->logger, map, lv2_features_data(features, LV2_LOG__log));
    lv2_atom_forge_init(&self->forge, map);
    self->uris.files[MODEL_FILE] = map->map(map->handle, PLAYER_URI "#model");
    self->uris.files[IR_FILE] = map->map(map->handle, PLAYER_URI "#ir");
    self->uris.get = map->map(map->handle, LV2_PATCH__Get);
    self->uris.set = map->map(map->handle, LV2_PATCH__Set);
    self->uris.property = map->map(map->handle, LV2_PATCH__property);
    self->uris.value = map->map(map->handle, LV2_PATCH__value);
    self->playing.size = self->loader.chosen.size = 1;

    size_t channels = descriptor == &stereo_player_descriptor ? 2 : 1;
    self->loader.processor = tac_processor_new(
        TAC_OPTIONS(tac_processor_options, .sample_rate = rate, .channels = channels), NULL);
    if (self->loader.processor && pthread_mutex_init(&self->loader.lock, NULL) == 0)
        return self;
    tac_processor_free(self->loader.processor);
    free(self);
    return NULL;
}

static void cleanup(LV2_Handle handle)
{
    player *self = handle;
    tac_processor_free(self->loader.processor);
    pthread_mutex_destroy(&self->loader.lock);
    free(self);
}

static void connect_port(LV2_Handle handle, uint32_t port, void *data)
{
    player *self = handle;
    if (port < PORT_COUNT)
        self->ports[port] = data;
}

static void activate(LV2_Handle handle)
{
    player *self = handle;
    tac_processor_reset(self->loader.processor);
}

static bool set_path(char *to, const char *path, size_t bytes)
{
    if (bytes >= PATH_BYTES)
        return false;
    memcpy(to, path, bytes);
    to[bytes] = '\0';
    return true;
}

static uint32_t job_bytes(const job *work)
{
    return (uint32_t)(offsetof(job, path) + strlen(work->path) + 1);
}

static void read_message(player *self, const LV2_Atom_Object *message)
{
    const LV2_Atom *property = NULL, *value = NULL;
    lv2_atom_object_get(message, self->uris.property, &property, self->uris.value, &value, 0);
    bool sets_path = message->body.otype == self->uris.set && property &&
                     property->type == self->forge.URID && value && value->type == self->forge.Path;
    for (file_kind file = 0; file < FILE_KINDS; file++) {
        self->must_notify[file] |= message->body.otype == self->uris.get;
        if (sets_path && ((const LV2_Atom_URID *)property)->body == self->uris.files[file] &&
            set_path(self->next[file].path, LV2_ATOM_BODY_CONST(value), value->size))
            self->next[file].kind = OPEN;
    }
}

static void keep_worker_busy(player *self)
{
    file_kind file =
        self->next[IR_FILE].kind && !self->next[MODEL_FILE].kind ? IR_FILE : MODEL_FILE;
    job *next = &self->next[file];
    next->file = file;
    next->size = read_control(self->ports[SIZE], 0, 1);
    next->restores = self->playing.restores;
    if (next->kind == NO_JOB && next->size != self->playing.size)
        next->kind = RESIZE;
    if (next->kind == NO_JOB && tac_processor_has_retired(self->loader.processor))
        next->kind = COLLECT;
    if (next->kind == NO_JOB)
        return;
    /* Set first, since a host that renders offline may answer before this call returns. */
    self->worker_is_busy = true;
    if (self->worker->schedule_work(self->worker->handle, job_bytes(next), next) ==
        LV2_WORKER_SUCCESS)
        next->kind = NO_JOB;
    else
        self->worker_is_busy = false;
}

/* It waits for a later block if there is no room in this one. */
static void notify_of_file(player *self, file_kind file)
{
    LV2_Atom_Forge *forge = &self->forge;
    uint32_t length = (uint32_t)strlen(self->playing.paths[file]);
    if (!self->must_notify[file] || forge->size - forge->offset < length + 128)
        return;
    LV2_Atom_Forge_Frame message;
    lv2_atom_forge_frame_time(forge, 0);
    lv2_atom_forge_object(forge, &message, 0, self->uris.set);
    lv2_atom_forge_key(forge, self->uris.property);
    lv2_atom_forge_urid(forge, self->uris.files[file]);
    lv2_atom_forge_key(forge, self->uris.value);
    lv2_atom_forge_path(forge, self->playing.paths[file], length);
    lv2_atom_forge_pop(forge, &message);
    self->must_notify[file] = false;
}

static void write_messages(player *self)
{
    LV2_Atom_Forge_Frame sequence;
    lv2_atom_forge_set_buffer(&self->forge, self->ports[NOTIFY],
                              ((const LV2_Atom *)self->ports[NOTIFY])->size);
    lv2_atom_forge_sequence_head(&self->forge, &sequence, 0);
    for (file_kind file = 0; file < FILE_KINDS; file++)
        notify_of_file(self, file);
    lv2_atom_forge_pop(&self->forge, &sequence);
}

static void set_knobs(player *self)
{
    for (size_t i = 0; i < 2; i++) {
        float position = read_control(self->ports[KNOB1 + i], 0, 1);
        if (self->playing.one_knob)
            tac_processor_set_knob_element(self->loader.processor, 0, i, position);
        else
            tac_processor_set_knob(self->loader.processor, i, position);
    }
}

static void run(LV2_Handle handle, uint32_t frames)
{
    player *self = handle;
    const LV2_Atom_Sequence *messages = self->ports[CONTROL];
    LV2_ATOM_SEQUENCE_FOREACH(messages, event)
    {
        if (lv2_atom_forge_is_object_type(&self->forge, event->body.type))
            read_message(self, (const LV2_Atom_Object *)&event->body);
    }
    if (!self->worker_is_busy)
        keep_worker_busy(self);
    write_messages(self);
    set_knobs(self);

    tac_processor *processor = self->loader.processor;
    float *out[] = {self->ports[OUT], self->ports[OUT_RIGHT]};
    const float *in[] = {self->ports[IN], self->ports[IN_RIGHT]};
    tac_processor_process_planar(processor, out, in, frames);
    *(float *)self->ports[LATENCY] = (float)tac_processor_latency(processor);
}

static LV2_Worker_Status work(LV2_Handle handle, LV2_Worker_Respond_Function respond,
                              LV2_Worker_Respond_Handle responder, uint32_t bytes, const void *data)
{
    player *self = handle;
    job given = {0};
    memcpy(&given, data, bytes < sizeof given ? bytes : sizeof given);
    tac_error error;
    if ((given.kind == OPEN &&
         !loader_open(&self->loader, given.file, given.path, given.size, given.restores, &error)) ||
        (given.kind == RESIZE && !loader_resize(&self->loader, given.size, &error)))
        lv2_log_error(&self->logger, "%s\n", error.message);
    loader_collect(&self->loader);

    choice chosen = loader_choice(&self->loader);
    given.size = chosen.size;
    given.restores = chosen.restores;
    given.one_knob = chosen.one_knob;
    memcpy(given.path, chosen.paths[given.file], PATH_BYTES);
    return respond(responder, job_bytes(&given), &given);
}

static LV2_Worker_Status work_response(LV2_Handle handle, uint32_t bytes, const void *data)
{
    player *self = handle;
    job done;
    memcpy(&done, data, bytes < sizeof done ? bytes : sizeof done);
    self->worker_is_busy = false;
    if (done.restores != self->playing.restores)
        return LV2_WORKER_SUCCESS;
    self->playing.size = done.size;
    self->playing.one_knob = done.one_knob;
    set_path(self->playing.paths[done.file], done.path, strlen(done.path));
    /* After a failure too, to put the host right. */
    self->must_notify[done.file] |= done.kind == OPEN;
    return LV2_WORKER_SUCCESS;
}

static void free_path(const LV2_Feature *const *features, char *path)
{
    const LV2_State_Free_Path *host = lv2_features_data(features, LV2_STATE__freePath);
    if (host)
        host->free_path(host->handle, path);
    else
        free(path);
}

static LV2_State_Status save(LV2_Handle handle, LV2_State_Store_Function store,
                             LV2_State_Handle state, uint32_t flags,
                             const LV2_Feature *const *features)
{
    (void)flags;
    player *self = handle;
    choice chosen = loader_choice(&self->loader);
    const LV2_State_Map_Path *paths = lv2_features_data(features, LV2_STATE__mapPath);
    LV2_State_Status status = LV2_STATE_SUCCESS;
    for (file_kind file = 0; file < FILE_KINDS && status == LV2_STATE_SUCCESS; file++) {
        if (!chosen.paths[file][0])
            continue;
        if (!paths)
            return LV2_STATE_ERR_NO_FEATURE;
        char *portable = paths->abstract_path(paths->handle, chosen.paths[file]);
        status = store(state, self->uris.files[file], portable, strlen(portable) + 1,
                       self->forge.Path, LV2_STATE_IS_POD | LV2_STATE_IS_PORTABLE);
        free_path(features, portable);
    }
    return status;
}

/* Never runs while `run` does, and may be slow, so the first block already has the files. */
static LV2_State_Status restore(LV2_Handle handle, LV2_State_Retrieve_Function retrieve,
                                LV2_State_Handle state, uint32_t flags,
                                const LV2_Feature *const *features)
{
    player *self = handle;
    const LV2_State_Map_Path *paths = lv2_features_data(features, LV2_STATE__mapPath);
    choice wanted = {.size = self->playing.size, .restores = self->playing.restores + 1};
    for (file_kind file = 0; file < FILE_KINDS; file++) {
        size_t bytes;
        uint32_t type;
        const char *portable = retrieve(state, self->uris.files[file], &bytes, &type, &flags);
        if (!portable)
            continue;
        if (type != self->forge.Path || !paths)
            return paths ? LV2_STATE_ERR_BAD_TYPE : LV2_STATE_ERR_NO_FEATURE;
        char *path = paths->absolute_path(paths->handle, portable);
        bool fits = set_path(wanted.paths[file], path, strlen(path));
        free_path(features, path);
        if (!fits)
            return LV2_STATE_ERR_NO_SPACE;
    }
    for (file_kind file = 0; file < FILE_KINDS; file++) {
        self->next[file].kind = NO_JOB;
        self->must_notify[file] = true;
    }
    tac_error error;
    bool whole = loader_restore(&self->loader, &wanted, &error);
    self->playing = loader_choice(&self->loader);
    if (!whole)
        lv2_log_error(&self->logger, "%s\n", error.message);
    return whole ? LV2_STATE_SUCCESS : LV2_STATE_ERR_UNKNOWN;
}

static const void *extension_data(const char *uri)
{
    static const LV2_Worker_Interface worker = {work, work_response, NULL};
    static const LV2_State_Interface state = {save, restore};
    if (strcmp(uri, LV2_WORKER__interface) == 0)
        return &worker;
    return strcmp(uri, LV2_STATE__interface) == 0 ? &state : NULL;
}

#define PLAYER(uri)                                                                                \
    {.URI = (uri),                                                                                 \
     .instantiate = instantiate,                                                                   \
     .connect_port = connect_port,                                                                 \
     .activate = activate,                                                                         \
     .run = run,                                                                                   \
     .cleanup = cleanup,                                                                           \
     .extension_data = extension_data}

const LV2_Descriptor player_descriptor = PLAYER(PLAYER_URI);
const LV2_Descriptor stereo_player_descriptor = PLAYER(STEREO_URI);
