/* The descriptions that come with memsnap. They are in the program, so none can be missing. */
#include "core/base/embed.h"
#include "core/value/described/binding.h"

MS_EMBED_STRING(ms_lua_description, MS_EMBED_FILE("lua.memtypes"));
MS_EMBED_STRING(ms_redis_description, MS_EMBED_FILE("redis.memtypes"));
MS_EMBED_STRING(ms_sqlite_description, MS_EMBED_FILE("sqlite.memtypes"));

const ms_description_source *ms_shipped_descriptions(void)
{
    static const ms_description_source all[] = {
        {MS_DESCRIPTION_SHIPPED, "lua.memtypes", ms_lua_description},
        {MS_DESCRIPTION_SHIPPED, "redis.memtypes", ms_redis_description},
        {MS_DESCRIPTION_SHIPPED, "sqlite.memtypes", ms_sqlite_description},
        {0}};
    return all;
}
