import asyncio

from formation.database import _pool, close_pool, fetch


async def test_a_fetch_that_is_cancelled_as_it_gets_a_connection_stops(database):
    """A background loop that went on instead would keep its worker from ever stopping."""
    await fetch("SELECT 1")
    pool = _pool()
    held = [await pool.getconn() for _ in range(pool.max_size)]
    try:
        for rounds in range(6):
            waiting = asyncio.create_task(fetch("SELECT pg_sleep(0.05)"))
            while not pool.get_stats()["requests_waiting"]:
                await asyncio.sleep(0)
            await pool.putconn(held.pop())
            for _ in range(rounds):
                await asyncio.sleep(0)
            waiting.cancel()
            await asyncio.wait([waiting])
            assert waiting.cancelled(), rounds
            held.append(await pool.getconn())
    finally:
        for connection in held:
            await connection.close()
        await close_pool()
