BEGIN TRANSACTION;
CREATE TABLE looks (watch TEXT NOT NULL, run TEXT NOT NULL UNIQUE, look TEXT NOT NULL);
INSERT INTO "looks" VALUES('9e3e6cd53957effb','20261225-d54b0a6f','{"run": "20261225-d54b0a6f", "created": "2026-12-25T07:15:58+00:00", "status": "baseline", "studies": [{"study": "capitals", "measure": "accuracy", "n": 2, "score": 0.5, "ci": [0.09453120573423074, 0.9054687942657693], "outcomes": {"ok": 2, "unreadable": 0, "refused": 0, "truncated": 0, "error": 0}}], "served": {"models": [], "fingerprints": []}, "alarms": [], "notices": []}');
CREATE TABLE unsent (watch TEXT NOT NULL, run TEXT NOT NULL UNIQUE);
COMMIT;
PRAGMA user_version = 1;
