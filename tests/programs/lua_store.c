/* Stores into a table through Debian's liblua, whose debug package is compressed with dwz. */
#include <lua5.4/lauxlib.h>
#include <lua5.4/lua.h>

int main(void)
{
    lua_State *L = luaL_newstate();
    luaL_dostring(L, "t = {10, 20, 30, x = 1}");
    lua_getglobal(L, "t");
    lua_pushinteger(L, 2);
    lua_pushinteger(L, 99);
    lua_settable(L, -3); // BEFORE
    lua_close(L);        // AFTER
    return 0;
}
