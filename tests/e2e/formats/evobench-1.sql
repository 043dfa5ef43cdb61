BEGIN TRANSACTION;
CREATE TABLE families (
            name TEXT PRIMARY KEY, pathway TEXT NOT NULL, versions TEXT NOT NULL
        );
INSERT INTO "families" VALUES('mine','update','["v1", "v2"]');
CREATE TABLE pairs (
            version TEXT NOT NULL, domain TEXT NOT NULL, source INTEGER NOT NULL,
            human TEXT NOT NULL, machine TEXT NOT NULL,
            PRIMARY KEY (version, domain, source)
        );
INSERT INTO "pairs" VALUES('v1','notes',0,'One two.','A tall one.');
INSERT INTO "pairs" VALUES('v1','notes',1,'Three.','Très long texte.');
INSERT INTO "pairs" VALUES('v2','notes',0,'One two.','A.');
INSERT INTO "pairs" VALUES('v2','notes',1,'Three.','Another one.');
CREATE TABLE versions (name TEXT PRIMARY KEY, origin TEXT NOT NULL);
INSERT INTO "versions" VALUES('v1','file:t.csv');
INSERT INTO "versions" VALUES('v2','file:t.csv');
COMMIT;
PRAGMA user_version = 1;
