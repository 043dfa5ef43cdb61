BEGIN TRANSACTION;
CREATE TABLE families (
            name TEXT PRIMARY KEY, pathway TEXT NOT NULL, versions TEXT NOT NULL
        );
INSERT INTO "families" VALUES('mine','update','["v1", "v2"]');
INSERT INTO "families" VALUES('qa','update','["q1", "q2"]');
CREATE TABLE pairs (
            version TEXT NOT NULL, domain TEXT NOT NULL, source INTEGER NOT NULL,
            human TEXT NOT NULL, machine TEXT NOT NULL,
            PRIMARY KEY (version, domain, source)
        );
INSERT INTO "pairs" VALUES('v1','notes',0,'One two.','A tall one.');
INSERT INTO "pairs" VALUES('v1','notes',1,'Three.','Très long texte.');
INSERT INTO "pairs" VALUES('v2','notes',0,'One two.','A.');
INSERT INTO "pairs" VALUES('v2','notes',1,'Three.','Another one.');
INSERT INTO "pairs" VALUES('q1','qa',0,'Because.','It is so.');
INSERT INTO "pairs" VALUES('q2','qa',0,'Because.','So it is.');
CREATE TABLE prompts (
            version TEXT NOT NULL, domain TEXT NOT NULL, source INTEGER NOT NULL,
            prompt TEXT NOT NULL,
            PRIMARY KEY (version, domain, source)
        );
INSERT INTO "prompts" VALUES('q1','qa',0,'Why?');
CREATE TABLE replies (
            version TEXT NOT NULL, domain TEXT NOT NULL, source INTEGER NOT NULL,
            messages TEXT NOT NULL, reply TEXT NOT NULL,
            PRIMARY KEY (version, domain, source)
        );
INSERT INTO "replies" VALUES('q2','qa',0,'[{"role": "user", "content": "Why?"}]','{"text": "<think>Hm.</think>So it is.", "finish_reason": "stop"}');
CREATE TABLE versions (name TEXT PRIMARY KEY, origin TEXT NOT NULL, repeat_of TEXT);
INSERT INTO "versions" VALUES('v1','file:t.csv',NULL);
INSERT INTO "versions" VALUES('v2','file:t.csv',NULL);
INSERT INTO "versions" VALUES('q1','file:qa.csv',NULL);
INSERT INTO "versions" VALUES('q2','py:m:write at temperature 0.8','q1');
COMMIT;
PRAGMA user_version = 2;
