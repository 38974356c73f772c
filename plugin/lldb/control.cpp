#include "plugin/lldb/control.h"

#include <cinttypes>
#include <csignal>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "plugin/lldb/host.h"
#include "plugin/lldb/stop_hook.h"

namespace memsnap
{
namespace
{

/* Breakpoints with this name are hidden from `breakpoint list`, `delete` and `disable`. */
constexpr const char *GROUP = "memsnap";
constexpr const char *SKIP_PROLOGUE = "target.skip-prologue";

/* What a breakpoint by name has resolved to in one place. */
struct Place {
    const char *symbol = nullptr; /* null for a stub that only leads to the function */
    size_t name_index = 0;
    bool is_inlined = false;
    uint32_t hits = 0; /* as of the last call of the handler */
};

struct Record {
    lldb::SBBreakpoint breakpoint;
    ms_hit_handler *handler = nullptr;
    void *context = nullptr;
    std::vector<std::string> functions; /* none for an address */
    std::map<lldb::break_id_t, Place> places;
    uint64_t process_id = 0;
    bool enabled = true;
    bool is_removed = false; /* but not yet deleted */
    uint64_t missed = 0, missed_names = 0;
    size_t counted = 0;
    uint64_t ignored = 0; /* counted hits during calls */
};

/* Callbacks carry a number and not a pointer, since one may be under way as its record goes. */
class Registry
{
public:
    ms_breakpoint add(const Record &record)
    {
        std::lock_guard<std::mutex> hold(mutex);
        records[++last] = record;
        return last;
    }

    /* The record stays valid while its session's lock is held. */
    Record *find(ms_breakpoint id)
    {
        std::lock_guard<std::mutex> hold(mutex);
        auto found = records.find(id);
        return found == records.end() ? nullptr : &found->second;
    }

    std::vector<Record *> of_target(lldb::SBTarget &target)
    {
        std::lock_guard<std::mutex> hold(mutex);
        std::vector<Record *> found;
        for (auto &entry : records)
            if (entry.second.breakpoint.GetTarget() == target)
                found.push_back(&entry.second);
        return found;
    }

    void erase(ms_breakpoint id)
    {
        std::lock_guard<std::mutex> hold(mutex);
        records.erase(id);
    }

private:
    std::mutex mutex;
    std::map<ms_breakpoint, Record> records;
    ms_breakpoint last = 0;
};

/* Never destroyed: at exit, LLDB may be gone before the handles in it. */
Registry &registry()
{
    static auto *instance = new Registry;
    return *instance;
}

/* As of the end of the latest callback. */
thread_local uint32_t last_handled_stop;

bool user_breaks_at(lldb::SBTarget &target, uint64_t pc)
{
    for (uint32_t i = 0; i < target.GetNumBreakpoints(); i++) {
        lldb::SBBreakpoint other = target.GetBreakpointAtIndex(i);
        if (!other.MatchesName(GROUP) && other.IsEnabled() &&
            other.FindLocationByAddress(pc).IsEnabled())
            return true;
    }
    return false;
}

std::string_view stem_of(const char *function)
{
    const ms_string_view stem = ms_function_stem(function ? function : "");
    return {stem.start, stem.length};
}

/* LLDB also resolves a name to its inlined copies, and one may begin the function around it. */
bool is_inlined_copy(lldb::SBAddress address, const std::string &wanted)
{
    for (lldb::SBBlock inlined = address.GetBlock().GetContainingInlinedBlock(); inlined.IsValid();
         inlined = inlined.GetParent().GetContainingInlinedBlock())
        if (stem_of(inlined.GetInlinedName()) == stem_of(wanted.c_str()))
            return true;
    return false;
}

/* By address, since the symbol there may go by an alias. */
bool is_at(lldb::SBAddress &address, const std::string &name)
{
    lldb::SBSymbolContextList found = address.GetModule().FindSymbols(name.c_str());
    for (uint32_t i = 0; i < found.GetSize(); i++)
        if (found.GetContextAtIndex(i).GetSymbol().GetStartAddress().GetFileAddress() ==
            address.GetFileAddress())
            return true;
    return false;
}

Place examine(const std::vector<std::string> &functions, lldb::SBAddress address)
{
    lldb::SBSymbol symbol = address.GetSymbol();
    if (symbol.GetType() == lldb::eSymbolTypeTrampoline)
        return {};
    const bool is_entry =
        !symbol.IsValid() || symbol.GetStartAddress().GetFileAddress() == address.GetFileAddress();
    const char *name = symbol.GetName() ? symbol.GetName() : "";
    for (size_t i = 0; i < functions.size(); i++) {
        const bool is_inlined = is_inlined_copy(address, functions[i]);
        if (is_inlined || (is_entry && (functions.size() == 1 || is_at(address, functions[i]))))
            return {name, i, is_inlined};
    }
    return {};
}

Place &place_of(Record &record, lldb::SBBreakpointLocation &location)
{
    if (!record.places.count(location.GetID()))
        record.places[location.GetID()] =
            record.functions.empty() ? Place{""} : examine(record.functions, location.GetAddress());
    return record.places[location.GetID()];
}

/* LLDB counts even the hits that it does not report. The one at `current` is being reported. */
void count_hits(Record &record, lldb::break_id_t current, bool forgive)
{
    for (size_t i = 0; i < record.breakpoint.GetNumLocations(); i++) {
        lldb::SBBreakpointLocation location = record.breakpoint.GetLocationAtIndex(i);
        const uint32_t hits = location.GetHitCount();
        if (!hits)
            continue;
        Place &place = place_of(record, location);
        place.hits += location.GetID() == current;
        if (place.symbol && hits > place.hits && !forgive) {
            record.missed += hits - place.hits;
            record.missed_names |= UINT64_C(1) << ms_min(place.name_index, 63);
        }
        place.hits = hits;
    }
}

void count_ignored_hits(Record &record)
{
    for (size_t i = 0; record.counted && i < record.breakpoint.GetNumLocations(); i++) {
        lldb::SBBreakpointLocation location = record.breakpoint.GetLocationAtIndex(i);
        const uint32_t hits = location.GetHitCount();
        if (!hits)
            continue;
        const Place &place = place_of(record, location);
        if (place.symbol && place.name_index < record.counted && hits > place.hits)
            record.ignored += hits - place.hits;
    }
}

/* Whether another thread has hit it too. LLDB would stop there if it went away now. */
bool is_in_use(Target &target, Record &record)
{
    for (uint32_t i = 0; target.is_in_callback && i < target.sb_process.GetNumThreads(); i++) {
        lldb::SBThread thread = target.sb_process.GetThreadAtIndex(i);
        if (thread == target.sb_thread || thread.GetStopReason() != lldb::eStopReasonBreakpoint)
            continue;
        for (uint32_t at = 0; at < thread.GetStopReasonDataCount(); at += 2)
            if (static_cast<lldb::break_id_t>(thread.GetStopReasonDataAtIndex(at)) ==
                record.breakpoint.GetID())
                return true;
    }
    return false;
}

/* For one that is disabled or removed. If that has to wait, its next hit tries again. */
void retire(Target &target, ms_breakpoint id, Record &record)
{
    if (is_in_use(target, record))
        return;
    if (!record.is_removed) {
        record.breakpoint.SetEnabled(false);
        return;
    }
    /*
     * In a new process LLDB plants even a disabled address breakpoint again, and takes it out only
     * when it goes from enabled to disabled. Deleting it otherwise leaves a dangling pointer.
     */
    record.breakpoint.SetEnabled(true);
    record.breakpoint.SetEnabled(false);
    target.sb_target.BreakpointDelete(record.breakpoint.GetID());
    registry().erase(id);
    if (!target.is_in_callback && registry().of_target(target.sb_target).empty())
        ms_error_free(mend_stops(&target, false));
}

bool dispatch(ms_breakpoint id, lldb::SBThread &thread, lldb::SBBreakpointLocation &location)
{
    Host host(thread);
    Record *record = registry().find(id);
    if (!record || !host.target)
        return false;
    const lldb::break_id_t number = record->breakpoint.GetID();
    note_hit(host.target, number, false);
    if (!record->enabled ||
        (record->functions.empty() && record->process_id != host.target->process_id)) {
        retire(Target::of(host.target), id, *record);
        return false;
    }
    ms_hit hit{};
    hit.target = host.target;
    hit.out = host.out;
    hit.work = host.work;
    hit.pc = location.GetLoadAddress();
    hit.may_call = true;
    /* Threads that hit it together are all counted before the first is handled. */
    const bool is_new_process =
        std::exchange(record->process_id, host.target->process_id) != host.target->process_id;
    count_hits(*record, location.GetID(),
               is_new_process || is_in_use(Target::of(host.target), *record));
    const Place &place = place_of(*record, location);
    if (!place.symbol)
        return false;
    hit.missed = std::exchange(record->missed, 0);
    hit.missed_names = std::exchange(record->missed_names, 0);
    if (!record->functions.empty()) {
        hit.function = place.symbol;
        hit.name_index = place.name_index;
        hit.is_inlined = place.is_inlined;
        hit.is_shared = user_breaks_at(Target::of(host.target).sb_target, hit.pc);
        hit.must_not_step = is_older_than(15);
    }
    bool stop = record->handler(record->context, &hit);
    note_hit(host.target, number, stop);
    last_handled_stop = thread.GetProcess().GetStopID(true);
    ms_error_free(ms_sink_flush(host.out));
    return stop;
}

bool on_hit(void *baton, lldb::SBProcess &process, lldb::SBThread &thread,
            lldb::SBBreakpointLocation &location)
{
    bool stop = false;
    ms_error_free(guarded([&]() -> ms_error * {
        ms_session *session = nullptr;
        MS_TRY(session_of(process.GetTarget().GetDebugger(), &session));
        SessionLock hold(session);
        stop = dispatch(static_cast<ms_breakpoint>(reinterpret_cast<uintptr_t>(baton)), thread,
                        location);
        return nullptr;
    }));
    return stop;
}

/*
 * LLDB reads no Fortran, so it knows a routine only by its symbol: `name_`, or `__module_MOD_name`.
 * These are the symbols that a name may stand for. Empty unless the program is Fortran's.
 */
std::vector<std::string> fortran_symbols(lldb::SBTarget &target, std::string name)
{
    for (char &c : name)
        c = static_cast<char>(tolower(static_cast<unsigned char>(c)));
    size_t colons = name.find("::");
    if (colons != std::string::npos) {
        std::string symbol = "__" + name.replace(colons, 2, "_MOD_");
        return std::vector<std::string>(target.FindSymbols(symbol.c_str()).GetSize() ? 1 : 0,
                                        symbol);
    }
    std::vector<std::string> found;
    std::string external = name + "_", ending = "_MOD_" + name;
    bool is_fortran = target.FindSymbols("MAIN__").GetSize();
    if (is_fortran || target.FindSymbols(external.c_str()).GetSize())
        found.push_back(external);
    for (uint32_t i = 0; is_fortran && i < target.GetNumModules(); i++) {
        lldb::SBModule module = target.GetModuleAtIndex(i);
        for (size_t k = 0, count = module.GetNumSymbols(); k < count; k++) {
            const char *own = module.GetSymbolAtIndex(k).GetName();
            const char *end = own ? strstr(own, ending.c_str()) : nullptr;
            if (end && !end[ending.size()])
                found.emplace_back(own);
        }
    }
    return found;
}

lldb::SBBreakpoint break_by_name(lldb::SBTarget &target, const char *name)
{
    lldb::SBBreakpoint breakpoint = target.BreakpointCreateByName(name);
    if (breakpoint.GetNumLocations())
        return breakpoint;
    std::vector<std::string> symbols = fortran_symbols(target, name);
    if (symbols.empty())
        return breakpoint;
    target.BreakpointDelete(breakpoint.GetID());
    std::vector<const char *> names = {name};
    for (const std::string &symbol : symbols)
        names.push_back(symbol.c_str());
    return target.BreakpointCreateByNames(names.data(), static_cast<uint32_t>(names.size()),
                                          lldb::eFunctionNameTypeAuto, lldb::SBFileSpecList(),
                                          lldb::SBFileSpecList());
}

/* The API takes the choice of skipping the prologue only from a setting. */
lldb::SBBreakpoint break_at_entries(lldb::SBTarget &target, std::vector<const char *> &names)
{
    lldb::SBDebugger debugger = target.GetDebugger();
    const char *instance = debugger.GetInstanceName();
    lldb::SBStringList was = lldb::SBDebugger::GetInternalVariableValue(SKIP_PROLOGUE, instance);
    bool skips = !was.GetSize() || !strstr(was.GetStringAtIndex(0), "false");
    lldb::SBDebugger::SetInternalVariable(SKIP_PROLOGUE, "false", instance);
    lldb::SBBreakpoint breakpoint =
        names.size() == 1
            ? break_by_name(target, names[0])
            : target.BreakpointCreateByNames(names.data(), static_cast<uint32_t>(names.size()),
                                             lldb::eFunctionNameTypeFull, lldb::SBFileSpecList(),
                                             lldb::SBFileSpecList());
    lldb::SBDebugger::SetInternalVariable(SKIP_PROLOGUE, skips ? "true" : "false", instance);
    return breakpoint;
}

void hide(lldb::SBTarget &target, lldb::SBBreakpoint &breakpoint)
{
    lldb::SBBreakpointName group(target, GROUP);
    if (group.GetAllowList()) {
        group.SetAllowList(false);
        group.SetAllowDelete(false);
        group.SetAllowDisable(false);
    }
    breakpoint.AddName(GROUP);
}

ms_error *add_breakpoint(ms_target *target, const ms_breakpoint_request *request,
                         ms_breakpoint *out)
{
    return guarded([&]() -> ms_error * {
        lldb::SBTarget &sb_target = Target::of(target).sb_target;
        MS_TRY(mend_stops(target, true));
        std::vector<const char *> names;
        for (const char *const *name = request->functions; name && *name; name++)
            names.push_back(*name);
        Record record;
        record.functions.assign(names.begin(), names.end());
        record.breakpoint = request->functions
                                ? break_at_entries(sb_target, names)
                                : sb_target.BreakpointCreateByAddress(request->address);
        if (!record.breakpoint.IsValid())
            return ms_fail("LLDB could not set a breakpoint");
        if (!request->functions && !record.breakpoint.GetNumResolvedLocations()) {
            sb_target.BreakpointDelete(record.breakpoint.GetID());
            return ms_fail("LLDB could not set a breakpoint at 0x%" PRIx64, request->address);
        }
        record.handler = request->handler;
        record.context = request->context;
        record.counted = request->counted;
        record.process_id = target->process_id;
        hide(sb_target, record.breakpoint);
        *out = registry().add(record);
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        record.breakpoint.SetCallback(on_hit, reinterpret_cast<void *>(uintptr_t{*out}));
        return nullptr;
    });
}

void enable_breakpoint(ms_target *target, ms_breakpoint id, bool enabled)
{
    Record *record = registry().find(id);
    if (!record || record->is_removed)
        return;
    record->enabled = enabled;
    if (enabled)
        record->breakpoint.SetEnabled(true);
    else
        retire(Target::of(target), id, *record);
}

void remove_breakpoint(ms_target *target, ms_breakpoint id)
{
    if (Record *record = registry().find(id)) {
        record->enabled = false;
        record->is_removed = true;
        retire(Target::of(target), id, *record);
    }
}

size_t count_locations(ms_target *, ms_breakpoint id)
{
    Record *record = registry().find(id);
    return record ? record->breakpoint.GetNumLocations() : 0;
}

/* A single step that follows straight on a callback was only LLDB getting past our breakpoint. */
bool ends_step(ms_target *target)
{
    Target &self = Target::of(target);
    return self.sb_process.GetStopID(true) > last_handled_stop + 1 &&
           self.sb_thread.GetSiginfo().GetChildMemberWithName("si_code").GetValueAsSigned() ==
               TRAP_TRACE;
}

/*
 * LLDB would run no handler during a call, and warn of each hit. LLDB 14 and 22 may also abandon
 * the call over one, so there even those that should be counted are paused.
 */
void pause_for_call(Record &record, std::vector<lldb::SBBreakpointLocation> &paused)
{
    const size_t counted = is_older_than(16) || !is_older_than(20) ? 0 : record.counted;
    if (record.functions.size() <= 1 && !record.counted)
        return;
    for (size_t i = 0; i < record.breakpoint.GetNumLocations(); i++) {
        lldb::SBBreakpointLocation location = record.breakpoint.GetLocationAtIndex(i);
        const Place &place = place_of(record, location);
        if (location.IsEnabled() && (!place.symbol || place.name_index >= counted)) {
            location.SetEnabled(false);
            paused.push_back(location);
        }
    }
}

ms_error *call(ms_target *target, ms_other_threads others, uint64_t function,
               const uint64_t *arguments, size_t count, uint64_t *result)
{
    return guarded([&]() -> ms_error * {
        Target &self = Target::of(target);
        const std::vector<Record *> records = registry().of_target(self.sb_target);
        for (Record *record : records)
            count_hits(*record, LLDB_INVALID_BREAK_ID,
                       self.is_in_callback || record->process_id != target->process_id);
        std::vector<lldb::SBBreakpointLocation> paused;
        for (Record *record : records)
            if (!self.is_in_callback && record->enabled)
                pause_for_call(*record, paused);
        ms_error *error = call_function(target, others, function, arguments, count, result);
        for (lldb::SBBreakpointLocation &location : paused)
            location.SetEnabled(true);
        for (Record *record : records)
            count_ignored_hits(*record);
        MS_TRY(error);
        /* The agent's own calls of hooked functions are not the program's. */
        for (Record *record : records)
            count_hits(*record, LLDB_INVALID_BREAK_ID, true);
        return nullptr;
    });
}

uint64_t take_ignored_hits(ms_target *target)
{
    uint64_t hits = 0;
    for (Record *record : registry().of_target(Target::of(target).sb_target))
        hits += std::exchange(record->ignored, 0);
    return hits;
}

struct BreakpointWatch {
    lldb::SBListener listener{"memsnap.breakpoints"};
    void (*notify)() = nullptr;
};

void *pass_on_changes(void *context)
{
    auto &watch = *static_cast<BreakpointWatch *>(context);
    for (;;) {
        lldb::SBEvent event;
        if (watch.listener.WaitForEvent(UINT32_MAX, event))
            watch.notify();
    }
}

/* One thread serves every target. It is never ended, and neither is what it uses. */
void watch_breakpoints(ms_target *target, void (*notify)())
{
    ms_error_free(guarded([&]() -> ms_error * {
        static BreakpointWatch *watch = [&] {
            auto *made = new BreakpointWatch;
            made->notify = notify;
            pthread_t thread;
            ms_thread_start(&thread, pass_on_changes, made);
            return made;
        }();
        watch->listener.StartListeningForEvents(Target::of(target).sb_target.GetBroadcaster(),
                                                lldb::SBTarget::eBroadcastBitBreakpointChanged);
        /* An event may come only after the program has been resumed; a stop hook is never late. */
        return notify_at_stops(target, notify);
    }));
}

} // namespace

ms_control control_table = {add_breakpoint,
                            enable_breakpoint,
                            remove_breakpoint,
                            count_locations,
                            write_register,
                            find_function,
                            call,
                            /* prefers_calls */ true,
                            ends_step,
                            show_frame,
                            watch_breakpoints,
                            take_ignored_hits};

} // namespace memsnap
